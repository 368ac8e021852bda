"""The kernels that run at every sample. They stand on the network and nothing else."""
