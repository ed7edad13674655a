"""The paper's method: Shoulder Presentation Evaluation on MediaPipe Pose landmarks."""
