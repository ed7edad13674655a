"""The training examples: real photos with their labels, renders and non-person images."""
