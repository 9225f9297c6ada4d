"""Video files, through PyAV, and folders of frames."""
