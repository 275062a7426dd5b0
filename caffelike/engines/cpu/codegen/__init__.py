"""Code that is generated as LLVM IR, because its shape depends on a formula or a matrix."""
