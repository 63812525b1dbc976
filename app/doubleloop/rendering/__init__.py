"""Turn rows, blocks of text and drawings into files. Nothing here knows what a result means."""
