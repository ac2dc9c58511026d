deployment: libero
sim:
  type: libero
  task: libero_10
  kwargs:
    gym_kwargs:
      obs_type: pixels_agent_pos
      render_mode: rgb_array
      observation_height: 360
      observation_width: 360
      control_freq: 20
      hard_reset: true
    camera_name: agentview_image,robot0_eye_in_hand_image
    init_states: true
    control_mode: relative
    episode_length: null
    camera_name_mapping: null
    is_libero_plus: false
zenoh:
  listen_endpoints: [tcp/127.0.0.1:7448]
max_envs: 32
max_sessions: 1
