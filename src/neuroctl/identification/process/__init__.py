"""Process models fitted together with their disturbances, by the prediction error.

They find each pair's dead time and each output's kind, and say how well the log pins them down.
"""
