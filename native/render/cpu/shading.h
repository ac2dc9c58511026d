#pragma once

// A scene's materials, lights and fog in the form that shading reads.

#include "render/cpu/frame.h"
#include "render/scene.h"

namespace mjgym::render::cpu {

Surface make_surface(const Draw& draw, bool receives_shadow);
LightParams make_light_params(const Light& light);

// The change of the fog factor per metre.
float compute_fog_scale(const Fog& fog);

// The sort key of a transparent draw.
float get_blend_order(const Draw& draw);

}  // namespace mjgym::render::cpu
