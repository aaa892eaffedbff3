"""What happens to an image between the shift and the network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from shiftgauge.core.arrays import Batch, Floats, Modality
from shiftgauge.core.errors import InputError
from shiftgauge.storage.records import Record


class MixedSizesError(InputError):
    """The images do not fit in one array, and nothing says what size they should get."""


class Preprocessing(Record):
    resize: tuple[PositiveInt, PositiveInt] | None = None
    """Height and width."""
    mean: tuple[float, ...] | None = Field(default=None, min_length=1, max_length=3)
    std: tuple[PositiveFloat, ...] | None = Field(default=None, min_length=1, max_length=3)

    @property
    def normalises(self) -> bool:
        return self.mean is not None or self.std is not None

    def pixels(
        self, images: Batch, size: tuple[int, int] | None = None, channels: int | None = None
    ) -> NDArray[np.uint8]:
        """One (N, H, W, C) array. `size` and `channels` are what the network declares, if it does."""
        if self.resize and size and self.resize != size:
            raise InputError(f"The model takes images of {size} pixels, but resize is {self.resize}.")
        size = self.resize or size
        shapes = {image.shape for image in images} if isinstance(images, list) else {images.shape[1:]}
        if size is None and len(shapes) > 1:
            raise MixedSizesError(
                f"The images have {len(shapes)} different sizes, and the model declares none. "
                "Fit with resize=(height, width) (--resize)."
            )
        if any(shape != (*(size or shape[:2]), channels or shape[2]) for shape in shapes):
            images = [converted(image, size, channels) for image in images]
        return np.asarray(images)

    def check_modality(self, modality: Modality) -> None:
        if modality != "image" and self != Preprocessing():
            raise InputError(
                f"resize, mean and std are for images, but the data is {modality}. Leave them out."
            )

    def check_channels(self, channels: int) -> None:
        for values in (self.mean, self.std):
            if values is not None and len(values) not in (1, channels):
                raise InputError(
                    f"mean and std have {len(values)} values, but the images have {channels} "
                    "channels. Give one value, or one for each channel."
                )

    def floats(self, pixels: NDArray[np.uint8]) -> Floats:
        """float32 in [0, 1], then normalised, still with the channels last."""
        self.check_channels(pixels.shape[-1])
        scaled = pixels.astype(np.float32)
        scaled /= 255
        if self.normalises:
            scaled -= np.array(self.mean or 0, dtype=np.float32)
            scaled /= np.array(self.std or 1, dtype=np.float32)
        return scaled


def preprocessing_of(
    resize: int | Sequence[int] | None,
    mean: float | Sequence[float] | None,
    std: float | Sequence[float] | None,
) -> Preprocessing:
    """Read the options as users give them, where one number serves both sides or all channels."""

    def several(value: Any) -> Any:
        return None if value is None else np.atleast_1d(value).tolist()

    try:
        size = several([resize, resize] if isinstance(resize, int | np.integer) else resize)
        return Preprocessing(resize=size, mean=several(mean), std=several(std))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"The option {problem['loc'][0]} is not valid: {problem['msg']}.") from None


def converted(image: NDArray[np.uint8], size: tuple[int, int] | None, channels: int | None) -> Any:
    from PIL import Image

    picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
    if channels is not None:
        picture = picture.convert("L" if channels == 1 else "RGB")
    if size is not None:
        picture = picture.resize(size[::-1], Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(picture))
