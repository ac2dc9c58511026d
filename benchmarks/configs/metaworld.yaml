deployment: metaworld
sim:
  type: metaworld
  task: metaworld-push-v3
  kwargs:
    gym_kwargs:
      obs_type: pixels_agent_pos
      render_mode: rgb_array
zenoh:
  listen_endpoints: [tcp/127.0.0.1:7448]
max_envs: 32
max_sessions: 1
