"""A class for each format of pictures. `formats.images` is the way in."""
