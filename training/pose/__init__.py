"""The pose network: angles, landmarks, visibility and a person mask from a bust crop."""
