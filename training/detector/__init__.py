"""The head detector, which proposes the crops for the pose network."""
