#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "engine/scene/affine.h"
#include "render/scene.h"

namespace mjgym::scene {

using MeshPtr = std::shared_ptr<const render::Mesh>;

struct Vertex {
  Vec3 position{};
  Vec3 normal{0, 0, 1};
  Vec2 texcoord{};
};

// Collects faces, counter-clockwise as seen from the front.
class MeshBuilder {
 public:
  std::uint32_t add_vertex(const Vertex& vertex) {
    mesh_->positions.push_back(vertex.position);
    mesh_->normals.push_back(vertex.normal);
    mesh_->texcoords.push_back(vertex.texcoord);
    return static_cast<std::uint32_t>(mesh_->positions.size() - 1);
  }

  void add_triangle(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
    mesh_->indices.insert(mesh_->indices.end(), {a, b, c});
  }

  // Lighting is per vertex, so the choice of diagonal is visible. This diagonal matches Mesa's.
  void add_quad(std::uint32_t a, std::uint32_t b, std::uint32_t c, std::uint32_t d) {
    add_triangle(a, b, d);
    add_triangle(b, c, d);
    mesh_->hidden_edges.resize(mesh_->indices.size() / 3 - 2);
    mesh_->hidden_edges.insert(mesh_->hidden_edges.end(), {0b010, 0b100});
  }

  void add_flat_triangle(const Vec3& a, const Vec3& b, const Vec3& c) {
    const Vec3 normal = compute_face_normal(a, b, c);
    const std::uint32_t first = add_vertex({a, normal});
    add_vertex({b, normal});
    add_vertex({c, normal});
    add_triangle(first, first + 1, first + 2);
  }

  // Adds a grid of quads from get_vertex(0, 0) to get_vertex(columns, rows), facing along (first axis) x
  // (second axis).
  template <class GetVertex>
  void add_grid(int columns, int rows, GetVertex&& get_vertex) {
    const auto first = static_cast<std::uint32_t>(mesh_->positions.size());
    for (int column = 0; column <= columns; ++column) {
      for (int row = 0; row <= rows; ++row) add_vertex(get_vertex(column, row));
    }
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < rows; ++row) {
        const std::uint32_t left = first + column * (rows + 1) + row;
        const std::uint32_t right = left + rows + 1;
        add_quad(left, right, right + 1, left + 1);
      }
    }
  }

  render::Mesh& get_mesh() { return *mesh_; }

  MeshPtr finish() {
    if (!mesh_->hidden_edges.empty()) mesh_->hidden_edges.resize(mesh_->indices.size() / 3);
    return std::move(mesh_);
  }

 private:
  std::shared_ptr<render::Mesh> mesh_ = std::make_shared<render::Mesh>();
};

}  // namespace mjgym::scene
