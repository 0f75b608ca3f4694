"""Telling the operator's other systems what happens: webhooks, and OpenTelemetry traces."""
