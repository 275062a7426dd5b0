"""What data layers are made of: drawing, transforming and reading ahead."""
