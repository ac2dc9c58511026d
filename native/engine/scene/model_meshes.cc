#include "engine/scene/model_meshes.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <numeric>
#include <vector>

namespace mjgym::scene {
namespace {

// Without texture coordinates, a corner whose normal is further than this from the face's takes the face's.
constexpr double kCreaseCosine = 0.8;

template <class Row>
Row read_row(const float* table, std::ptrdiff_t index) {
  Row row;
  std::memcpy(row.data(), table + index * std::ssize(row), sizeof row);
  return row;
}

template <class Row>
std::vector<Row> read_rows(const float* table, std::ptrdiff_t first, int count) {
  std::vector<Row> rows(count);
  for (int i = 0; i < count; ++i) rows[i] = read_row<Row>(table, first + i);
  return rows;
}

std::array<Vec3, 3> read_corners(const mjModel& model, int id, const int* vertices) {
  const auto read_corner = [&](int i) {
    return read_row<Vec3>(model.mesh_vert, model.mesh_vertadr[id] + vertices[i]);
  };
  return {read_corner(0), read_corner(1), read_corner(2)};
}

MeshPtr finish_mesh(MeshBuilder& builder, bool textured) {
  if (!textured) builder.get_mesh().texcoords = std::vector<Vec2>();
  return builder.finish();
}

}  // namespace

MeshPtr convert_mesh(const mjModel& model, int id) {
  const bool textured = model.mesh_texcoordadr[id] >= 0;
  MeshBuilder builder;
  const render::Mesh& built = builder.get_mesh();

  // Neighbouring faces mostly agree on a corner, so reusing the latest copy of each saves most of the memory.
  constexpr std::uint32_t kNone = ~0U;
  std::vector<std::uint32_t> latest(model.mesh_vertnum[id], kNone);

  for (int face = 0; face < model.mesh_facenum[id]; ++face) {
    const std::ptrdiff_t first = 3 * (std::ptrdiff_t{model.mesh_faceadr[id]} + face);
    const auto positions = read_corners(model, id, model.mesh_face + first);
    const Vec3 flat = compute_face_normal(positions[0], positions[1], positions[2]);
    std::array<std::uint32_t, 3> indices{};
    for (int i = 0; i < 3; ++i) {
      Vertex corner{positions[i], read_row<Vec3>(model.mesh_normal, model.mesh_normaladr[id] +
                                                                        model.mesh_facenormal[first + i])};
      if (textured) {
        corner.texcoord = read_row<Vec2>(model.mesh_texcoord,
                                         model.mesh_texcoordadr[id] + model.mesh_facetexcoord[first + i]);
      } else if (dot(corner.normal, flat) < kCreaseCosine) {
        corner.normal = flat;
      }
      std::uint32_t& copy = latest[model.mesh_face[first + i]];
      if (copy == kNone || built.normals[copy] != corner.normal || built.texcoords[copy] != corner.texcoord) {
        copy = builder.add_vertex(corner);
      }
      indices[i] = copy;
    }
    builder.add_triangle(indices[0], indices[1], indices[2]);
  }
  return finish_mesh(builder, textured);
}

MeshPtr convert_hull(const mjModel& model, int id) {
  // The graph holds its two counts, two numbers per vertex, the edge lists and then the faces.
  const int* graph = model.mesh_graph + model.mesh_graphadr[id];
  const std::ptrdiff_t vertex_count = graph[0];
  const std::ptrdiff_t face_count = graph[1];
  const int* faces = graph + 2 + 3 * vertex_count + 3 * face_count;
  const bool textured = model.mesh_texcoordadr[id] >= 0;

  MeshBuilder builder;
  for (std::ptrdiff_t face = 0; face < face_count; ++face) {
    const auto [a, b, c] = read_corners(model, id, faces + 3 * face);
    builder.add_flat_triangle(a, b, c);
  }

  // A hull has no texture indices, so the classic renderer uses its vertex indices instead.
  for (std::ptrdiff_t corner = 0; textured && corner < 3 * face_count; ++corner) {
    const auto index =
        std::min<std::ptrdiff_t>(model.mesh_texcoordadr[id] + faces[corner], model.nmeshtexcoord - 1);
    builder.get_mesh().texcoords[corner] = read_row<Vec2>(model.mesh_texcoord, index);
  }
  return finish_mesh(builder, textured);
}

MeshPtr convert_height_field(const mjModel& model, int id) {
  const int last_row = model.hfield_nrow[id] - 1;
  const int last_column = model.hfield_ncol[id] - 1;
  const mjtNum* size = model.hfield_size + std::ptrdiff_t{4} * id;
  const Vec3 extent = to_vec3(size);
  const auto base_z = static_cast<float>(-size[3]);
  const float* heights = model.hfield_data + model.hfield_adr[id];
  const auto to_signed_unit = [](int step, int steps) {
    return 2 * static_cast<float>(step) / static_cast<float>(steps) - 1;
  };
  const auto get_top_vertex = [&](int column, int row) {
    return Vec3{extent[0] * to_signed_unit(column, last_column), extent[1] * to_signed_unit(row, last_row),
                extent[2] * heights[std::ptrdiff_t{row} * (last_column + 1) + column]};
  };

  MeshBuilder builder;
  for (int row = 0; row < last_row; ++row) {
    for (int column = 0; column < last_column; ++column) {
      builder.add_flat_triangle(get_top_vertex(column, row + 1), get_top_vertex(column, row),
                                get_top_vertex(column + 1, row + 1));
      builder.add_flat_triangle(get_top_vertex(column, row), get_top_vertex(column + 1, row),
                                get_top_vertex(column + 1, row + 1));
    }
  }

  // The four walls, each traversed counter-clockwise as seen from above.
  const auto add_wall = [&](int steps, const Vec3& normal, auto&& get_boundary_vertex) {
    builder.add_grid(steps, 1, [&](int step, int level) {
      const Vec3 point = get_boundary_vertex(step);
      return Vertex{{point[0], point[1], level == 0 ? base_z : point[2]}, normal};
    });
  };
  add_wall(last_row, {-1, 0, 0}, [&](int step) { return get_top_vertex(0, last_row - step); });
  add_wall(last_row, {1, 0, 0}, [&](int step) { return get_top_vertex(last_column, step); });
  add_wall(last_column, {0, -1, 0}, [&](int step) { return get_top_vertex(step, 0); });
  add_wall(last_column, {0, 1, 0}, [&](int step) { return get_top_vertex(last_column - step, last_row); });

  const int quads = model.vis.quality.numquads;
  builder.add_grid(quads, quads, [&](int row, int column) {
    return Vertex{{extent[0] * to_signed_unit(column, quads), extent[1] * to_signed_unit(row, quads), base_z},
                  {0, 0, -1}};
  });
  return finish_mesh(builder, false);
}

MeshPtr convert_skin(const mjModel& model, const mjvScene& scene, int id) {
  const int count = model.skin_vertnum[id];
  const int* faces = model.skin_face + std::ptrdiff_t{3} * model.skin_faceadr[id];
  auto mesh = std::make_shared<render::Mesh>();
  mesh->ordered = true;
  mesh->positions = read_rows<Vec3>(scene.skinvert, scene.skinvertadr[id], count);
  mesh->normals = read_rows<Vec3>(scene.skinnormal, scene.skinvertadr[id], count);
  if (model.skin_texcoordadr[id] >= 0) {
    mesh->texcoords = read_rows<Vec2>(model.skin_texcoord, model.skin_texcoordadr[id], count);
  }
  mesh->indices.assign(faces, faces + std::ptrdiff_t{3} * model.skin_facenum[id]);
  return mesh;
}

MeshPtr convert_flex_faces(const mjModel& model, const mjvScene& scene, int id, int first, int count) {
  const std::ptrdiff_t first_corner = 3 * (std::ptrdiff_t{scene.flexfaceadr[id]} + first);
  auto mesh = std::make_shared<render::Mesh>();
  mesh->ordered = true;
  mesh->positions = read_rows<Vec3>(scene.flexface, first_corner, 3 * count);
  mesh->normals = read_rows<Vec3>(scene.flexnormal, first_corner, 3 * count);
  if (model.flex_texcoordadr[id] >= 0)
    mesh->texcoords = read_rows<Vec2>(scene.flextexcoord, first_corner, 3 * count);
  mesh->indices.resize(mesh->positions.size());
  std::iota(mesh->indices.begin(), mesh->indices.end(), 0);
  return mesh;
}

}  // namespace mjgym::scene
