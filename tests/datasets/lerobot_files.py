"""Writes data sets as LeRobot's source does. Its own library needs another release of PyTorch."""

import io
import json

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

FPS = 30
LENGTHS = [5, 9, 3]
TASKS = ["pick up the café's cup", "put it\u2028down"]
CAMERA = "observation.images.top"
PATHS = {
    "v2.1": (
        "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
    ),
    "v3.0": (
        "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    ),
}


def frames_of(count):
    return np.random.default_rng(1).integers(0, 256, (count, 16, 32, 3), np.uint8)


def write_video(file, frames, pixels="rgb24"):
    """It is lossless, and most frames depend on earlier ones."""
    file.parent.mkdir(parents=True, exist_ok=True)
    is_rgb = pixels == "rgb24"
    with av.open(str(file), "w", "mp4" if is_rgb else "matroska") as container:
        options = {"qp": "0", "g": "4", "sc_threshold": "0"}
        stream = container.add_stream("libx264rgb" if is_rgb else "ffv1", FPS, options)
        stream.height, stream.width, stream.pix_fmt = *frames.shape[1:3], pixels
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def embedded(frames):
    def png(frame):
        Image.fromarray(frame).save(data := io.BytesIO(), "PNG")
        return {"bytes": data.getvalue(), "path": "frame.png"}

    return pa.array(map(png, frames))


def _column(values):
    if isinstance(values, np.ndarray) and values.ndim > 1:
        inner = _column(values.reshape(-1, *values.shape[2:]))
        return pa.FixedSizeListArray.from_arrays(inner, values.shape[1])
    return pa.array(values)


def _write_table(file, table):
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, file, row_group_size=4)


def _write_lines(file, records):
    file.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records))


def write(folder, version, changes=None, kinds=None, camera=CAMERA, lengths=LENGTHS):
    """Returns the values of all steps, by name. In `changes`, None leaves a column out."""
    total, random = sum(lengths), np.random.default_rng(0)
    numbers = np.repeat(np.arange(len(lengths)), lengths)
    in_episode = np.concatenate([np.arange(length) for length in lengths])
    values = {
        "observation.state": random.random((total, 3), "f4"),
        "action": random.random((total, 2), "f4"),
        "timestamp": (in_episode / FPS).astype("f4"),
        "frame_index": in_episode,
        "episode_index": numbers,
        "task_index": numbers % 2,
    }
    values = {name: v for name, v in (values | (changes or {})).items() if v is not None}
    kinds = dict.fromkeys(values, "float32") | (kinds or {}) | ({camera: "video"} if camera else {})
    data_path, video_path = PATHS[version]
    info = {"codebase_version": version, "fps": FPS, "total_episodes": len(lengths)}
    info |= {"chunks_size": 2, "data_path": data_path, "video_path": video_path}
    info["features"] = {name: {"dtype": kind} for name, kind in kinds.items()}
    (folder / "meta").mkdir(parents=True)
    _write_lines(folder / "meta/info.json", [info])

    table = pa.table({name: _column(v) for name, v in values.items()})
    frames, records, per_file = frames_of(total), [], 1 if version == "v2.1" else 2
    for index in range(numbers[-1] // per_file + 1):
        rows = numbers // per_file == index
        keys = {"episode_index": index, "episode_chunk": index // 2, "video_key": camera}
        keys |= {"chunk_index": 0, "file_index": index}
        _write_table(folder / data_path.format(**keys), table.filter(rows))
        if camera:
            write_video(folder / video_path.format(**keys), frames[rows])
        start = 0
        for number in np.unique(numbers[rows]).tolist():
            records.append({"episode_index": number, "length": lengths[number]})
            for prefix in ("data", f"videos/{camera}") if version == "v3.0" else ():
                records[-1] |= {f"{prefix}/chunk_index": 0, f"{prefix}/file_index": index}
                records[-1][f"videos/{camera}/from_timestamp"] = start / FPS
                records[-1][f"videos/{camera}/to_timestamp"] = (start + lengths[number]) / FPS
            start += lengths[number]
    if version == "v2.1":
        _write_lines(folder / "meta/episodes.jsonl", records)
        tasks = [{"task_index": index, "task": task} for index, task in enumerate(TASKS)]
        _write_lines(folder / "meta/tasks.jsonl", tasks)
    else:
        _write_table(folder / EPISODES, pa.Table.from_pylist(records))
        tasks = pa.table({"task_index": [0, 1], "__index_level_0__": TASKS})
        _write_table(folder / "meta/tasks.parquet", tasks)
    return values | {camera: frames}


EPISODES = "meta/episodes/chunk-000/file-000.parquet"


def edit_episodes(folder, name, values):
    table = pq.read_table(folder / EPISODES)
    _write_table(folder / EPISODES, table.drop_columns(name).append_column(name, [values]))
