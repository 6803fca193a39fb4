"""A linear 3D shape model seen by a scaled orthographic camera."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from facegp.geometry.rotation import angles_from_rotation, nearest_rotation, small_rotation

CAMERA_PARAMETERS = 6  # log scale; yaw, pitch and roll in radians about the camera's axes; x and y


@dataclass(frozen=True)
class Pose3D:
    """Cameras and mode weights: a point X of the weighted shape appears at scale·(rotation X)[:2] + shift."""

    scale: Tensor  # [B]
    rotation: Tensor  # [B, 3, 3]
    shift: Tensor  # [B, 2]
    weights: Tensor  # [B, K], in standard deviations

    @property
    def angles(self) -> Tensor:
        """Yaw, pitch and roll [B, 3] in degrees. Positive is facing the image's right, up, and clockwise."""
        return angles_from_rotation(self.rotation)

    @property
    def camera(self) -> Tensor:
        """[B, 3, 3]: the scaled rotation."""
        return self.scale[:, None, None] * self.rotation

    def updated(self, step: Tensor) -> Self:
        """The pose after a step [B, 6 + K] along the columns of `Shape3D.linearise`'s Jacobian."""
        growth, turn, shift, weights = step.tensor_split([1, 4, CAMERA_PARAMETERS], -1)
        scale, rotation = self.scale * growth[:, 0].clamp(-1, 1).exp(), small_rotation(turn) @ self.rotation
        return type(self)(scale, rotation, self.shift + shift, self.weights + weights)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.scale[index], self.rotation[index], self.shift[index], self.weights[index])


@dataclass(frozen=True)
class Shape3D:
    """Shapes mean + Σ weight·mode with weights ~ N(0, 1) (Torresani, Hertzmann and Bregler 2008).

    x is to the image's right, y is down and z is toward the camera.
    """

    mean: Tensor  # [N, 3]
    modes: Tensor  # [K, N, 3], scaled by their deviations
    noise: Tensor  # [N], the deviation of each point's image coordinates, in the units of `mean`

    def to(self, *target: Any) -> Self:
        """Move to a device or floating-point type."""
        return type(self)(self.mean.to(*target), self.modes.to(*target), self.noise.to(*target))

    def landmarks(self, pose: Pose3D) -> Tensor:
        """Points [B, N, 3] in image pixels. z is measured from the model's origin."""
        return self._turned(pose).mT + torch.nn.functional.pad(pose.shift, (0, 1))[:, None]

    def linearise(self, pose: Pose3D) -> tuple[Tensor, Tensor]:
        """The projection [B, N, 2], and the Jacobian [B, 2N, 6 + K] of its `flatten(1)`.

        These make the 2D+3D constraint of Matthews, Xiao and Baker (2007). `Pose3D.updated` takes the step.
        """
        projection, jacobian = self._linearise(pose)
        return projection.mT, jacobian.permute(0, 3, 2, 1).flatten(1, 2)

    def fit(self, points: Tensor, weights: Tensor | None = None, steps: int = 2) -> Pose3D:
        """The most probable poses of points [B, N, 2]. `weights` [B, N] or [N] is zero for hidden ones."""
        weights = torch.ones_like(points[..., 0]) if weights is None else weights.to(points.dtype)
        weights = weights.expand(points.shape[:-1])
        points = torch.where(weights[..., None] > 0, points, 0)
        pose = self._affine_start(points, weights / self.noise.square())
        for _ in range(steps):
            pose = self.refine(pose, points, weights)[0]
        return pose

    def refine(self, pose: Pose3D, points: Tensor, weights: Tensor) -> tuple[Pose3D, Tensor]:
        """One Gauss-Newton step toward points [B, N, 2] with weights [B, N].

        Also returns the precision [B, K, K] of the mode weights, given the camera.
        """
        projection, jacobian = self._linearise(pose)
        precision = weights / (self.noise * pose.scale[:, None].clamp_min(1e-6)).square()
        weighted = (jacobian * precision[:, None, None]).flatten(2)
        hessian = weighted @ jacobian.flatten(2).mT
        gradient = (weighted * (points.mT - projection).flatten(1)[:, None]).sum(-1)
        diagonal = hessian.diagonal(dim1=1, dim2=2)
        diagonal[:, :CAMERA_PARAMETERS] += 1e-6  # keeps a member without visible points finite
        diagonal[:, CAMERA_PARAMETERS:] += 1
        gradient[:, CAMERA_PARAMETERS:] -= pose.weights
        step = torch.linalg.solve_ex(hessian, gradient).result.nan_to_num(0, 0, 0)
        return pose.updated(step), hessian[:, CAMERA_PARAMETERS:, CAMERA_PARAMETERS:]

    def _turned(self, pose: Pose3D) -> Tensor:
        """[B, 3, N]. With the points last, every product here is a wide one, which is much faster."""
        change = (pose.weights @ self.modes.mT.flatten(1)).unflatten(1, (3, -1))
        return pose.camera @ (change + self.mean.T)

    def _linearise(self, pose: Pose3D) -> tuple[Tensor, Tensor]:
        """The projection [B, 2, N] and its Jacobian [B, 6 + K, 2, N]."""
        turned = self._turned(pose)
        x, y, z = turned.unbind(1)
        zero, one = torch.zeros_like(x), torch.ones_like(x)
        rigid = torch.stack([x, y, z, zero, zero, -z, -y, x, one, zero, zero, one], 1).unflatten(1, (-1, 2))
        modes = pose.camera[:, :2].flatten(0, 1) @ self.modes.permute(2, 0, 1).flatten(1)
        modes = modes.view(len(x), 2, *self.modes.shape[:2]).transpose(1, 2)
        return turned[:, :2] + pose.shift[..., None], torch.cat([rigid, modes], 1)

    def _affine_start(self, points: Tensor, weights: Tensor) -> Pose3D:
        """The camera nearest to the least-squares affine one for the mean shape."""
        share = (weights / weights.sum(-1, keepdim=True).clamp_min(1e-12))[:, None]
        centre, image_centre = share @ self.mean, share @ points
        centred = self.mean.T - centre.mT
        weighted = share * centred
        spread = weighted @ centred.mT
        spread.diagonal(dim1=1, dim2=2).add_(1e-6 * self.mean.var(0).sum())
        affine = torch.linalg.solve_ex(spread, weighted @ (points - image_centre)).result.mT
        scale, rotation = nearest_rotation(affine)
        shift = image_centre[:, 0] - scale[:, None] * (rotation[:, :2] * centre).sum(-1)
        return Pose3D(scale, rotation, shift, points.new_zeros(len(points), len(self.modes)))
