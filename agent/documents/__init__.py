"""A folder of documents as tools: reading, indexing and searching. Start at tools.py."""
