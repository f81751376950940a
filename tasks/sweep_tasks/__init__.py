"""The science of influence-sweep. Nothing here knows Ray, Parquet or the command line."""
