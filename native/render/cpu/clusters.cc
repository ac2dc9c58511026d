#include "render/cpu/clusters.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>

#include "render/cpu/matrix.h"

namespace mjgym::render::cpu {
namespace {

using Face = std::array<std::uint32_t, 3>;

constexpr std::uint32_t kNone = 0xffffffff;
constexpr float kMaxFloat = std::numeric_limits<float>::max();

struct Box {
  Vec3 low{kMaxFloat, kMaxFloat, kMaxFloat};
  Vec3 high{-kMaxFloat, -kMaxFloat, -kMaxFloat};

  void add(const Vec3& point) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }

  [[nodiscard]] float get_longest_side() const {
    return std::max({high[0] - low[0], high[1] - low[1], high[2] - low[2]});
  }
};

std::size_t get_corners_per_face(const Mesh& mesh) { return mesh.topology == Topology::kLines ? 2 : 3; }

void validate_mesh(const Mesh& mesh) {
  const auto check_size = [](const char* name, std::size_t size, std::size_t expected) {
    if (size == 0 || size == expected) return;
    throw std::invalid_argument(std::string("Mesh::") + name + " has size " + std::to_string(size) +
                                "; expected " + std::to_string(expected));
  };
  const std::size_t faces = mesh.indices.size() / get_corners_per_face(mesh);
  if (faces >> kEdgeShift != 0) throw std::invalid_argument("Mesh::indices has 2^30 faces or more");
  check_size("normals", mesh.normals.size(), mesh.positions.size());
  check_size("texcoords", mesh.texcoords.size(), mesh.positions.size());
  check_size("alphas", mesh.alphas.size(), mesh.positions.size());
  check_size("indices", mesh.indices.size(), faces * get_corners_per_face(mesh));
  check_size("hidden_edges", mesh.hidden_edges.size(), faces);
  if (!mesh.indices.empty() && std::ranges::max(mesh.indices) >= mesh.positions.size()) {
    throw std::invalid_argument("Mesh::indices has an index out of range for " +
                                std::to_string(mesh.positions.size()) + " vertices");
  }
}

// Returns each position's index in `distinct`, or kNone if it is not finite.
std::vector<std::uint32_t> weld_vertices(const std::vector<Vec3>& positions, std::vector<Vec3>& distinct) {
  const int bits = static_cast<int>(std::bit_width(positions.size() + positions.size() / 2)) + 1;
  std::vector<std::uint32_t> table(std::size_t{1} << bits, kNone);
  std::vector<std::uint32_t> welded_indices(positions.size(), kNone);
  for (std::size_t index = 0; index < positions.size(); ++index) {
    const Vec3& position = positions[index];
    if (!std::ranges::all_of(position, [](float value) { return std::isfinite(value); })) continue;
    std::uint64_t hash = 0;
    for (const float value : position)
      hash = (hash + std::bit_cast<std::uint32_t>(value + 0.0F)) * 0x9e3779b97f4a7c15U;
    std::size_t slot = hash >> (64 - bits);
    while (table[slot] != kNone && distinct[table[slot]] != position) slot = (slot + 1) & (table.size() - 1);
    if (table[slot] == kNone) {
      table[slot] = static_cast<std::uint32_t>(distinct.size());
      distinct.push_back(position);
    }
    welded_indices[index] = table[slot];
  }
  return welded_indices;
}

// Moves bit k of 10 to bit 3k.
std::uint32_t spread_bits(std::uint32_t value) {
  value = (value | value << 16) & 0x030000ffU;
  value = (value | value << 8) & 0x0300f00fU;
  value = (value | value << 4) & 0x030c30c3U;
  return (value | value << 2) & 0x09249249U;
}

struct Storage {
  std::vector<Cluster> clusters;
  std::vector<ClusterBounds> bounds;
  std::vector<Corner> corners;
  std::vector<float> alphas;
  std::vector<std::uint8_t> hidden_edges;
  Geometry geometry{};
};

// Grows each cluster outwards from a seed over shared vertices, which keeps it compact and its normal cone
// narrow.
class ClusterBuilder {
 public:
  ClusterBuilder(const Mesh& mesh, Storage& storage) : mesh_(mesh), storage_(storage) {
    read_faces();
    build_adjacency();
    slots_.assign(points_.size(), -1);
    storage_.corners.reserve(3 * seeds_.size());
    storage_.clusters.reserve(seeds_.size() / 24 + 1);
  }

  void build() {
    for (const std::uint32_t seed : seeds_) {
      if (assigned_[seed]) continue;
      if (!is_near_cluster(seed) || !try_add_face(seed)) {
        close_cluster();
        try_add_face(seed);
      }
      for (; !mesh_.ordered && visited_count_ < vertices_.size(); ++visited_count_) {
        const std::uint32_t vertex = vertices_[visited_count_];
        // Bounded, or a fan of n triangles would take n^2 steps.
        std::uint32_t& first = adjacency_begin_[vertex];
        while (first < adjacency_end_[vertex] && assigned_[adjacent_faces_[first]]) ++first;
        const std::uint32_t end = std::min(adjacency_end_[vertex], first + 2 * kClusterTriangles);
        for (std::uint32_t entry = first; entry < end; ++entry) {
          if (!assigned_[adjacent_faces_[entry]]) try_add_face(adjacent_faces_[entry]);
        }
      }
    }
    close_cluster();
  }

 private:
  [[nodiscard]] std::uint32_t get_source_vertex(std::size_t face, std::size_t corner) const {
    const std::size_t count = get_corners_per_face(mesh_);
    return mesh_.indices[face * count + std::min(corner, count - 1)];
  }

  // Collects the non-degenerate faces in Morton order, unless the mesh is ordered.
  void read_faces() {
    const std::vector<std::uint32_t> welded_indices = weld_vertices(mesh_.positions, points_);
    Box box;
    for (const Vec3& point : points_) box.add(point);
    const double scale = 1023 / std::clamp<double>(box.get_longest_side(), 1e-30, kMaxFloat);

    faces_.resize(mesh_.indices.size() / get_corners_per_face(mesh_));
    assigned_.assign(faces_.size(), 0);
    std::vector<std::uint64_t> keys;
    keys.reserve(faces_.size());
    for (std::size_t index = 0; index < faces_.size(); ++index) {
      Face& face = faces_[index];
      for (std::size_t corner = 0; corner < 3; ++corner)
        face[corner] = welded_indices[get_source_vertex(index, corner)];
      const bool collapsed = face[0] == face[1] || face[0] == face[2] ||
                             (face[1] == face[2] && mesh_.topology == Topology::kTriangles);
      if (collapsed || std::ranges::max(face) == kNone) continue;
      std::uint64_t code = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const double center =
            (double{points_[face[0]][axis]} + points_[face[1]][axis] + points_[face[2]][axis]) / 3;
        code |=
            spread_bits(static_cast<std::uint32_t>(std::clamp((center - box.low[axis]) * scale, 0.0, 1023.0)))
            << axis;
      }
      keys.push_back(code << 32 | index);
    }
    if (!mesh_.ordered) std::ranges::sort(keys);
    seeds_.assign(keys.begin(), keys.end());
  }

  void build_adjacency() {
    adjacency_end_.assign(points_.size(), 0);
    for (const std::uint32_t face : seeds_) {
      for (const std::uint32_t vertex : faces_[face]) ++adjacency_end_[vertex];
    }
    std::exclusive_scan(adjacency_end_.begin(), adjacency_end_.end(), adjacency_end_.begin(), 0U);
    adjacency_begin_ = adjacency_end_;
    adjacent_faces_.resize(3 * seeds_.size());
    for (const std::uint32_t face : seeds_) {
      for (const std::uint32_t vertex : faces_[face]) adjacent_faces_[adjacency_end_[vertex]++] = face;
    }
  }

  // Whether a face that does not touch the open cluster is close enough to join it.
  [[nodiscard]] bool is_near_cluster(std::uint32_t face) const {
    Box face_box;
    Box union_box = box_;
    for (const std::uint32_t vertex : faces_[face]) {
      face_box.add(points_[vertex]);
      union_box.add(points_[vertex]);
    }
    const float max_growth = cluster_faces_.size() < kMaxLanes ? 3.0F : 1.25F;
    return union_box.get_longest_side() <=
           max_growth * std::max(face_box.get_longest_side(), box_.get_longest_side());
  }

  bool try_add_face(std::uint32_t face) {
    const auto new_vertex_count =
        std::ranges::count_if(faces_[face], [&](std::uint32_t vertex) { return slots_[vertex] < 0; });
    if (cluster_faces_.size() == kClusterTriangles || vertices_.size() + new_vertex_count > kClusterVertices)
      return false;
    for (const std::uint32_t vertex : faces_[face]) {
      if (slots_[vertex] >= 0) continue;
      slots_[vertex] = static_cast<std::int16_t>(vertices_.size());
      vertices_.push_back(vertex);
      box_.add(points_[vertex]);
    }
    cluster_faces_.push_back(face);
    assigned_[face] = 1;
    return true;
  }

  void close_cluster() {
    if (cluster_faces_.empty()) return;
    add_bounds();
    Cluster& cluster = storage_.clusters.emplace_back();
    for (std::size_t slot = 0; slot < kClusterVertices; ++slot) {
      const Vec3& point = points_[vertices_[std::min(slot, vertices_.size() - 1)]];
      cluster.x[slot] = point[0];
      cluster.y[slot] = point[1];
      cluster.z[slot] = point[2];
    }
    cluster.first = static_cast<std::uint32_t>(storage_.corners.size() / 3);
    for (const std::uint32_t face : cluster_faces_) {
      for (int corner = 0; corner < 3; ++corner) {
        cluster.corners[corner][cluster.count] = static_cast<std::uint8_t>(slots_[faces_[face][corner]]);
      }
      ++cluster.count;
      add_triangle(face);
    }
    for (const std::uint32_t vertex : vertices_) slots_[vertex] = -1;
    vertices_.clear();
    cluster_faces_.clear();
    visited_count_ = 0;
    box_ = {};
  }

  void add_triangle(std::uint32_t face) {
    for (std::size_t corner = 0; corner < 3; ++corner) {
      const std::uint32_t vertex = get_source_vertex(face, corner);
      const Vec3& p = mesh_.positions[vertex];
      const Vec3 n = mesh_.normals.empty() ? Vec3{0, 0, 1} : mesh_.normals[vertex];
      const Vec2 uv = mesh_.texcoords.empty() ? Vec2{} : mesh_.texcoords[vertex];
      storage_.corners.push_back({{p[0], p[1], p[2]}, uv[0], {n[0], n[1], n[2]}, uv[1]});
      if (!mesh_.alphas.empty()) storage_.alphas.push_back(mesh_.alphas[vertex]);
    }
    if (!mesh_.hidden_edges.empty()) storage_.hidden_edges.push_back(mesh_.hidden_edges[face]);
  }

  void add_bounds() {
    const std::size_t lane = storage_.clusters.size() % kMaxLanes;
    if (lane == 0) storage_.bounds.emplace_back();
    ClusterBounds& bounds = storage_.bounds.back();

    std::array<Vector, kClusterTriangles> normals{};
    std::size_t count = 0;
    Vector axis{};
    for (const std::uint32_t face : cluster_faces_) {
      const auto get_point = [&](int corner) { return to_vector(points_[faces_[face][corner]]); };
      const Vector normal = cross(get_point(1) - get_point(0), get_point(2) - get_point(0));
      if (dot(normal, normal) == 0) continue;
      normals[count] = normalize(normal);
      axis = axis - normals[count++] * -1;
    }
    if (dot(axis, axis) > 0) axis = normalize(axis);
    double cosine = count > 0 ? 1 : 0;
    for (std::size_t index = 0; index < count; ++index) cosine = std::min(cosine, dot(axis, normals[index]));
    bounds.spread[lane] = cosine > 0 ? static_cast<float>(std::sqrt(1 - cosine * cosine)) + 1e-4F : 2;

    const Vector extent = (to_vector(box_.high) - to_vector(box_.low)) * 0.5;
    for (int component = 0; component < 3; ++component) {
      bounds.center[component][lane] = static_cast<float>(box_.low[component] + extent[component]);
      bounds.extent[component][lane] = static_cast<float>(extent[component]);
      bounds.axis[component][lane] = static_cast<float>(axis[component]);
    }
    bounds.radius[lane] = static_cast<float>(std::sqrt(dot(extent, extent)));
  }

  const Mesh& mesh_;
  Storage& storage_;
  std::vector<Vec3> points_;
  std::vector<Face> faces_;
  std::vector<std::uint32_t> seeds_;
  std::vector<std::uint8_t> assigned_;

  // Vertex-to-face adjacency.
  std::vector<std::uint32_t> adjacent_faces_, adjacency_begin_, adjacency_end_;

  // The open cluster.
  std::vector<std::uint32_t> vertices_, cluster_faces_;
  std::vector<std::int16_t> slots_;  // by point: its index in vertices_, or -1
  std::size_t visited_count_ = 0;    // the number of vertices_ whose faces were visited
  Box box_;
};

std::shared_ptr<const Storage> build(const Mesh& mesh) {
  validate_mesh(mesh);
  auto storage = std::make_shared<Storage>();
  ClusterBuilder(mesh, *storage).build();
  storage->geometry = {storage->clusters.data(),
                       storage->bounds.data(),
                       storage->corners.data(),
                       storage->alphas.empty() ? nullptr : storage->alphas.data(),
                       storage->hidden_edges.empty() ? nullptr : storage->hidden_edges.data(),
                       static_cast<int>(storage->clusters.size()),
                       mesh.topology == Topology::kLines,
                       {},
                       {}};
  for (int axis = 0; axis < 3 && !mesh.positions.empty(); ++axis) {
    const auto [low, high] =
        std::ranges::minmax(mesh.positions, {}, [axis](const Vec3& p) { return p[axis]; });
    storage->geometry.box_center[axis] = (low[axis] + high[axis]) / 2;
    storage->geometry.box_extent[axis] = (high[axis] - low[axis]) / 2;
  }
  return storage;
}

}  // namespace

const Geometry& get_geometry(const Mesh& mesh) {
  return mesh.derived.get<Storage>([&] { return build(mesh); }).geometry;
}

}  // namespace mjgym::render::cpu
