"""The faces of the simulator that Gymnasium users see."""
