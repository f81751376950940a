"""The results folder and its Parquet tables."""
