{name: unused, type: Silence}  # only the old head read this
