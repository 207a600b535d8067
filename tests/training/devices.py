"""Tensors that behave as if they were on a GPU, and count what is copied to the host."""

import torch


class Remote(torch.Tensor):
    """Whatever is computed from one is one too. As on a GPU, NumPy cannot read it in place."""

    is_cpu = False
    copied = 0  # values, by all of them together

    def cpu(self):
        Remote.copied += self.numel()
        return self.as_subclass(torch.Tensor)

    def numpy(self):
        raise TypeError("copy it to the host first")

    tolist = __array__ = numpy


def remote(value):
    if isinstance(value, torch.Tensor):
        return value.as_subclass(Remote)
    if isinstance(value, dict):
        return {key: remote(own) for key, own in value.items()}
    return list(map(remote, value))
