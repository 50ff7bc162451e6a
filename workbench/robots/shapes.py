"""A compiled model's geoms: what the engine collides, and what the panels and cameras draw."""

from dataclasses import replace
from functools import cache
from typing import Any

import mujoco
import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd
from motrix_workbench.robots import extensions, frames, meshes
from motrix_workbench.robots.mjcf import Compiled
from motrix_workbench.robots.omissions import MOST_CONDIM
from motrix_workbench.robots.repairs import Repairs
from motrix_workbench.robots.softness import soft_contact
from motrix_workbench.robots.urdf_shapes import OWN_COLOURS
from motrix_workbench.robots.visual import LAST_VISIBLE_GROUP, Visual

# In the order of MuJoCo's geom types.
_SHAPES = ("Plane", "HField", "Sphere", "Capsule", "Ellipsoid", "Cylinder", "Box", "Mesh", "Sdf")
_MOST_CORNERS = 256  # of a hull that is used as it is
_UNPAINTED = (0.5, 0.5, 0.5, 1.0)


class Shapes:
    """Adds the geoms that collide to a world's links, and keeps the `visuals` of all."""

    def __init__(
        self, compiled: Compiled, world: msd.World, holders: list[Any], repairs: Repairs
    ) -> None:
        """`holders` has the world's hierarchy, and then each link, by body id."""
        self.compiled, self.model, self.world = compiled, compiled.model, world
        self.repairs = repairs
        self.visuals: list[Visual] = []
        self._pieces, self._texturing = cache(self._convex), cache(self._pixels)
        self._meshes: dict[str, msd.MeshAsset] = {}
        model = self.model
        # A robot that has only collision shapes is drawn with those.
        groups = model.geom_group[model.geom_bodyid > 0]
        self._last_group = max(LAST_VISIBLE_GROUP, min(groups, default=0))
        paired = {*model.pair_geom1, *model.pair_geom2}
        for index in range(model.ngeom):
            solid = model.geom_contype[index] or model.geom_conaffinity[index] or index in paired
            holders[model.geom_bodyid[index]].geoms += self._add(index, bool(solid))
        world.assets.meshes = self._meshes

    def _add(self, index: int, solid: bool) -> list[msd.Geometry]:
        model, kind = self.model, _SHAPES[self.model.geom_type[index]]
        if kind == "HField":
            return [self._height_field(index)] if solid else []
        visual = self._visual(index, solid)
        if visual.shape != "mesh":
            self.visuals.append(visual)
            return [self._geometry(index)] if solid else []
        mesh = int(model.geom_dataid[index])
        if visual.visible and model.mesh(mesh).name not in self.compiled.meshes.left_out:
            self.visuals.append(self._whole_mesh(replace(visual, collides=False), index))
        if not solid:
            return []
        hollow = kind == "Sdf" or bool(self._user(index)[extensions.HOLLOW])
        geoms = []
        for number, piece in enumerate(self._pieces(mesh, hollow)):
            self.visuals.append(replace(visual, mesh=piece, visible=False, texture=None, uv=None))
            geoms.append(geom := self._geometry(index))
            geom.shape, geom.mesh = msd.ShapeType.Mesh, f"{mesh} {hollow} {number}"
            geom.name = geom.name if number == 0 else None
            self._meshes[geom.mesh] = meshes.as_asset(piece)
        return geoms

    def _geometry(self, index: int) -> msd.Geometry:
        model, geom = self.model, msd.Geometry()
        source, user = model.geom(index), self._user(index)
        geom.name, geom.size = source.name or None, source.size.tolist()
        geom.shape = getattr(msd.ShapeType, _SHAPES[source.type[0]])
        if geom.shape == msd.ShapeType.Plane and not source.size[:2].all():
            geom.shape = msd.ShapeType.InfinitePlane
        geom.position, geom.orientation = frames.split(frames.from_mjcf(source.pos, source.quat))
        geom.collision_mask.collide_group = int(source.contype[0]) & 0xFFFFFFFF
        geom.collision_mask.collide_with = int(source.conaffinity[0]) & 0xFFFFFFFF
        geom.priority, geom.gap = int(source.priority[0]), source.gap[0]
        geom.inertial.mass = 0.0  # its link has it
        surface, options = geom.physics_material, model.opt
        surface.condim = min(int(source.condim[0]), MOST_CONDIM)
        if options.enableflags & mujoco.mjtEnableBit.mjENBL_OVERRIDE.value:
            geom.margin, surface.friction = options.o_margin, options.o_friction[[0, 2, 3]].tolist()
            surface.contact_model = soft_contact(options.o_solref, options.o_solimp)
        else:
            geom.margin, surface.friction = source.margin[0], source.friction.tolist()
            surface.contact_model = soft_contact(source.solref, source.solimp)
        if user[extensions.HARD]:
            bounciness, erp = user[extensions.BOUNCINESS], user[extensions.ERP]
            surface.contact_model = msd.ConstraintForceModel.hard(bounciness, erp)
        return geom

    def _user(self, index: int) -> Array:
        return np.append(self.model.geom_user[index], np.zeros(4))

    def _height_field(self, index: int) -> msd.Geometry:
        source, field = self.model.hfield(self.model.geom_dataid[index]), msd.HFieldSource()
        field.nrow, field.ncol = source.data.shape
        field.size, field.height_scale = source.size[:2].tolist(), source.size[2]
        field.source_type = msd.HFieldSourceType.buffer(source.data.ravel(), source.name)
        self.world.assets.hfields |= {source.name: field}
        geom = self._geometry(index)
        geom.hfield = source.name
        return geom

    def _visual(self, index: int, solid: bool) -> Visual:
        model, source = self.model, self.model.geom(index)
        body, material, rgba = source.bodyid[0], source.matid[0], tuple(source.rgba.tolist())
        if material >= 0 and rgba == _UNPAINTED:
            rgba = tuple(model.mat_rgba[material].tolist())
        own_colours = material >= 0 and model.mat(material).name == OWN_COLOURS
        shape: Any = _SHAPES[source.type[0]].lower().replace("sdf", "mesh")
        return Visual(
            name=source.name,
            link=model.body(body).name if body else None,
            shape=shape,
            size=source.size.copy(),
            transform=frames.matrix(frames.from_mjcf(source.pos, source.quat)),
            rgba=None if own_colours else rgba,
            visible=bool(source.group[0] <= self._last_group and rgba[3] > 0),
            collides=solid,
            mask=(int(source.contype[0]), int(source.conaffinity[0])),
            **self._texture(index),
        )

    def _texture(self, index: int) -> dict[str, Any]:
        model, material = self.model, self.model.geom_matid[index]
        roles = [mujoco.mjtTextureRole.mjTEXROLE_RGB, mujoco.mjtTextureRole.mjTEXROLE_RGBA]
        texture = model.mat_texid[material, np.array(roles, int)].max() if material >= 0 else -1
        if texture < 0:
            return {}
        half = model.geom_size[index, :2]
        half = np.where(half > 0, half, half[0] or 1.0)
        repeat = np.where(model.mat_texrepeat[material] > 0, model.mat_texrepeat[material], 1)
        tile = 2 * (1 if model.mat_texuniform[material] else half) / repeat
        picture = self.compiled.textures.get(texture) or self._texturing(int(texture))
        return {"texture": picture, "tile": tuple(tile.tolist())}

    def _pixels(self, texture: int) -> Array:
        pixels = self.model.tex(texture).data
        if self.model.tex_type[texture] != mujoco.mjtTexture.mjTEXTURE_2D:
            pixels = pixels[: pixels.shape[1]]  # the first of a cube's six faces
        return np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)).copy()

    def _whole_mesh(self, visual: Visual, index: int) -> Visual:
        """As its file, where it has one. MuJoCo's copy is scaled, and moved to its own axes."""
        model, mesh = self.model, int(self.model.geom_dataid[index])
        name = model.mesh(mesh).name
        file = self.compiled.meshes.files.get(name)
        if file is None or file.suffix == ".msh":
            uv, faces = None, slice(model.mesh_faceadr[mesh], None)
            if visual.texture is not None and model.mesh_texcoordadr[mesh] >= 0:
                corners = model.mesh_facetexcoord[faces][: model.mesh_facenum[mesh]]
                uv = model.mesh_texcoord[model.mesh_texcoordadr[mesh] + corners]
                uv = uv * model.mat_texrepeat[model.geom_matid[index]] * (1, -1) + (0, 1)
            return replace(visual, mesh=self._triangles(mesh), uv=uv)
        stated = self.compiled.meshes.spec.mesh(name)
        reference = frames.from_mjcf(stated.refpos, frames.unit(stated.refquat))
        own_axes = frames.from_mjcf(model.mesh_pos[mesh], model.mesh_quat[mesh])
        transform = (
            visual.transform
            @ np.linalg.inv(frames.matrix(own_axes))
            @ np.diag([*stated.scale, 1])
            @ np.linalg.inv(frames.matrix(reference))
        )
        return replace(visual, mesh=file, transform=transform)

    def _triangles(self, mesh: int) -> meshes.Triangles:
        model = self.model
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        return vertices.copy(), faces.copy()

    def _convex(self, mesh: int, hollow: bool) -> list[meshes.Triangles]:
        vertices, faces = self._triangles(mesh)
        if hollow:
            from motrix_workbench.robots import hollows  # which imports trimesh

            exact = hollows.exact_pieces(vertices, faces)
            pieces = exact or hollows.approximate_pieces(vertices, faces)
            what = f"Split meshes into convex pieces, {'exactly' if exact else 'roughly'}"
            self.repairs.add(what, f"{self.model.mesh(mesh).name} into {len(pieces)}")
            return pieces
        if self.model.mesh_graphadr[mesh] < 0:
            return [meshes.hull(vertices)]
        # The graph holds two counts, three tables of vertices and edges, and then the hull's faces.
        graph = self.model.mesh_graph[self.model.mesh_graphadr[mesh] :]
        corners, sides = graph[:2]
        used, faces = np.unique(
            graph[2 + 3 * (corners + sides) :][: 3 * sides], return_inverse=True
        )
        if corners > _MOST_CORNERS:
            return [meshes.hull(vertices[used])]
        return [(vertices[used], faces.reshape(-1, 3))]
