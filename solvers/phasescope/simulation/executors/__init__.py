"""Three places to run batches of seeds: this process, worker processes and a Dask cluster."""
