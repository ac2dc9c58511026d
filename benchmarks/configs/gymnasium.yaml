# LeRobot has no such env type, so it drives this server with --env.type=envhub.
deployment: envhub
sim:
  type: gymnasium
  task: HalfCheetah-v5
  kwargs:
    obs_type: state
zenoh:
  listen_endpoints: [tcp/127.0.0.1:7448]
max_envs: 32
max_sessions: 1
