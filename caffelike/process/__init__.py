"""What is set once for a process: its seed, its rank, its optional packages, `import caffe`."""
