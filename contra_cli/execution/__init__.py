"""Where tasks run: threads, array jobs and Dask."""
