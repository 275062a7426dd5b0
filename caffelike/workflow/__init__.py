"""From a user's own files to a trained model: what the commands and their functions share."""
