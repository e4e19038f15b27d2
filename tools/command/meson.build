# The replayring command.
