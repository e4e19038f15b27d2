"""Passes a table to a Ray actor that sees another directory, as one on another host would."""

import os
import tempfile

from ray_actors import start_ray

import replayring as rr


class Stranger:
    def __init__(self, directory):
        os.environ["REPLAYRING_DIR"] = directory

    def count(self, table):
        return len(table)


with tempfile.TemporaryDirectory() as directory, rr.create({"x": "int32"}, 8, name="here") as table:
    ray = start_ray()
    try:
        ray.get(ray.remote(Stranger).remote(directory).count.remote(table))
    except ray.exceptions.RayError as error:
        print("the driver got:", error)
    finally:
        ray.shutdown()
        rr.remove("here")
