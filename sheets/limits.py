"""How much a file may hold."""

MAX_ROWS = 1_048_575  # What an xlsx sheet holds below its header, so any input fits any output.
MAX_COLUMNS = 2_000
MAX_NAME_CHARS = 32_767  # Of a column. It is what an xlsx cell holds.
MAX_QUESTION_BYTES = 2_000_000
MAX_ROW_BYTES = 16_000_000
MAX_ROW_VALUES = 1_000_000  # In its lists and objects.
MAX_TOTAL_BYTES = 4_000_000_000
MAX_NESTING = 64
MAX_PARQUET_BYTES = 1_000_000_000  # Unpacked. It is held in memory.
MAX_XLSX_BYTES = 1_000_000_000  # Unpacked.
MAX_XLSX_EXPANSION = 200  # Workbooks unpack to about 10 times their size, zip bombs to 1,000.

SAVE_IT = "Open the file in Excel, or in LibreOffice and press Ctrl+Shift+F9, and save it."
NAME_TOO_LONG = f"has a column's name of over {MAX_NAME_CHARS:,} characters.\nShorten it."
