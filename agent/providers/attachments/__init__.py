"""Attached files in a request.

A payload holds only a marker for each, and the content takes its place as the call is sent. So a
run that waits holds no file in memory, and a payload's size still says how many tokens its text is.
"""
