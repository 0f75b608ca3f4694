"""DataFrames, and Parquet files. Their rows are read as JSON values are."""
