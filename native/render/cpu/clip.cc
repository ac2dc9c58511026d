#include "render/cpu/clip.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace mjgym::render::cpu {
namespace {

constexpr int kPlaneCount = 6;

struct Vertex {
  double x, y, z, w;
  double plane_distance;  // signed distance from Item::plane
};

struct ScreenVertex {
  float x, y, z;
};

Vertex lerp(const Vertex& a, const Vertex& b, double t) {
  return {a.x + t * (b.x - a.x), a.y + t * (b.y - a.y), a.z + t * (b.z - a.z), a.w + t * (b.w - a.w),
          a.plane_distance + t * (b.plane_distance - a.plane_distance)};
}

class Clipper {
 public:
  Clipper(const ClipVolume& volume, ClippedTriangles& clipped_triangles)
      : volume_(volume), clipped_triangles_(clipped_triangles) {}

  void add_triangle(const std::array<Vertex, 3>& corners, std::uint32_t triangle) {
    std::array<Vertex, 3 + kPlaneCount> polygon;
    std::array<Vertex, 3 + kPlaneCount> output;
    std::ranges::copy(corners, polygon.begin());
    std::size_t count = 3;
    for (int plane = 0; plane < kPlaneCount; ++plane) {
      const auto is_inside = [&](const Vertex& vertex) { return get_distance(vertex, plane) >= 0; };
      if (std::all_of(polygon.begin(), polygon.begin() + count, is_inside)) continue;
      std::size_t output_count = 0;
      const auto append_vertex = [&](const Vertex& vertex) {
        if (output_count < output.size())
          output[output_count++] = vertex;  // rounding can make a polygon concave
      };
      for (std::size_t index = 0; index < count; ++index) {
        const Vertex& from = polygon[index];
        const Vertex& to = polygon[index + 1 == count ? 0 : index + 1];
        if (is_inside(from)) append_vertex(from);
        if (is_inside(from) != is_inside(to))
          append_vertex(is_inside(from) ? intersect(from, to, plane) : intersect(to, from, plane));
      }
      count = output_count;
      std::copy_n(output.begin(), count, polygon.begin());
    }
    for (std::size_t index = 2; index < count; ++index) {
      emit_triangle({project(polygon[0]), project(polygon[index - 1]), project(polygon[index])}, triangle);
    }
  }

  // A multisampled line is a rectangle around the segment. Otherwise it is widened along x or y alone.
  void add_line(Vertex from, Vertex to, float width, std::uint32_t triangle) {
    for (int plane = 0; plane < kPlaneCount; ++plane) {
      if (!(get_distance(from, plane) >= 0)) std::swap(from, to);
      if (!(get_distance(from, plane) >= 0)) return;
      if (get_distance(to, plane) < 0) to = intersect(from, to, plane);
    }
    const ScreenVertex a = project(from);
    const ScreenVertex b = project(to);
    const float dx = b.x - a.x;
    const float dy = b.y - a.y;
    const float length = std::sqrt(dx * dx + dy * dy);
    if (!(length > 0)) return;
    ScreenVertex normal{-dy / length, dx / length, 0};
    if (!volume_.multisample) {
      normal = std::abs(dx) >= std::abs(dy) ? ScreenVertex{0, 1, dy} : ScreenVertex{1, 0, dx};
      normal.z *= (b.z - a.z) / (length * length);
    }
    const auto offset_vertex = [&](const ScreenVertex& end, float side) {
      const float offset = side * width;
      return ScreenVertex{end.x + normal.x * offset, end.y + normal.y * offset, end.z + normal.z * offset};
    };
    emit_triangle({offset_vertex(a, -0.5F), offset_vertex(b, -0.5F), offset_vertex(b, 0.5F)}, triangle);
    emit_triangle({offset_vertex(a, -0.5F), offset_vertex(b, 0.5F), offset_vertex(a, 0.5F)}, triangle);
  }

 private:
  [[nodiscard]] double get_distance(const Vertex& v, int plane) const {
    switch (plane) {
      case 0:
        return volume_.near_z * v.w - v.z;
      case 1:
        return v.plane_distance;
      case 2:
        return v.x - (volume_.center_x - volume_.guard) * v.w;
      case 3:
        return (volume_.center_x + volume_.guard) * v.w - v.x;
      case 4:
        return v.y - (volume_.center_y - volume_.guard) * v.w;
      default:
        return (volume_.center_y + volume_.guard) * v.w - v.y;
    }
  }

  // Always from the inside out, so that two triangles clip their shared edge at the same point.
  [[nodiscard]] Vertex intersect(const Vertex& inside, const Vertex& outside, int plane) const {
    const double inside_distance = get_distance(inside, plane);
    return lerp(inside, outside, inside_distance / (inside_distance - get_distance(outside, plane)));
  }

  // The clamp only bounds the cancellation error of huge coordinates.
  [[nodiscard]] ScreenVertex project(const Vertex& v) const {
    const auto clamp_to_guard_band = [&](double value, double center) {
      return static_cast<float>(std::clamp(value, center - volume_.guard, center + volume_.guard));
    };
    return {clamp_to_guard_band(v.x / v.w, volume_.center_x),
            clamp_to_guard_band(v.y / v.w, volume_.center_y),
            static_cast<float>(std::clamp(v.z / v.w, -1e30, 1e30))};
  }

  void emit_triangle(const std::array<ScreenVertex, 3>& corners, std::uint32_t triangle) {
    if (std::ranges::any_of(corners, [](const ScreenVertex& v) { return std::isnan(v.x + v.y + v.z); }))
      return;
    const int slot = clipped_triangles_.count++;
    for (int corner = 0; corner < 3; ++corner) {
      clipped_triangles_.x[corner][slot] = corners[corner].x;
      clipped_triangles_.y[corner][slot] = corners[corner].y;
      clipped_triangles_.z[corner][slot] = corners[corner].z;
    }
    clipped_triangles_.triangle[slot] = triangle;
  }

  const ClipVolume& volume_;
  ClippedTriangles& clipped_triangles_;
};

// Has the sign of the area on screen, even where the triangle crosses the eye plane.
double compute_orientation(const std::array<Vertex, 3>& v) {
  return v[0].x * (v[1].y * v[2].w - v[2].y * v[1].w) - v[0].y * (v[1].x * v[2].w - v[2].x * v[1].w) +
         v[0].w * (v[1].x * v[2].y - v[2].x * v[1].y);
}

}  // namespace

void clip_cluster(const Item& item, const Cluster& cluster, const ClipVertices& vertices,
                  std::uint64_t selected, const ClipVolume& volume, ClippedTriangles& clipped_triangles) {
  clipped_triangles.count = 0;
  Clipper clipper(volume, clipped_triangles);
  for (; selected != 0; selected &= selected - 1) {
    const int index = std::countr_zero(selected);
    std::array<Vertex, 3> corners{};
    for (int corner = 0; corner < 3; ++corner) {
      const int slot = cluster.corners[corner][index];
      const float* plane = item.plane;
      const float plane_distance =
          plane[0] * cluster.x[slot] + plane[1] * cluster.y[slot] + plane[2] * cluster.z[slot] + plane[3];
      corners[corner] = {vertices.x[slot], vertices.y[slot], vertices.z[slot], vertices.w[slot],
                         item.has_clip_plane ? plane_distance : 0};
    }
    const std::uint32_t triangle = cluster.first + index;
    if (item.geometry->lines) {
      clipper.add_line(corners[0], corners[1], item.line_width, triangle);
    } else if (compute_orientation(corners) * item.facing < 0) {
      continue;
    } else if (item.line_width > 0) {
      const int hidden = item.geometry->hidden_edges != nullptr ? item.geometry->hidden_edges[triangle] : 0;
      for (std::uint32_t edge = 0; edge < 3; ++edge) {
        if ((hidden >> edge & 1) != 0) continue;
        clipper.add_line(corners[edge], corners[(edge + 1) % 3], item.line_width,
                         triangle | edge << kEdgeShift);
      }
    } else {
      clipper.add_triangle(corners, triangle);
    }
  }
}

}  // namespace mjgym::render::cpu
