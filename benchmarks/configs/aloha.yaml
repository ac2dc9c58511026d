# LeRobot sees this as sim.type gym, as its --env.type=aloha expects.
deployment: aloha
sim:
  type: aloha
  task: AlohaInsertion-v0
  kwargs:
    gym_kwargs:
      obs_type: pixels_agent_pos
      render_mode: rgb_array
zenoh:
  listen_endpoints: [tcp/127.0.0.1:7448]
max_envs: 32
max_sessions: 1
