"""The port that the server connects to, shared by recording and replay."""
