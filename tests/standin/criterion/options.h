/* The harness includes this, and needs nothing of it from the stand-in. */
