"""Evaluates measures against labels, known angles and face comparison scores."""
