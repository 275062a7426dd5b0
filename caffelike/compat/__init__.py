"""pycaffe's classes and modules. The thin modules at the top give them their usual names."""
