"""Reading and writing the formats that are text."""
