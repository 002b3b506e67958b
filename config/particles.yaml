# Explains an array of particle filters, one for each tracked object, with no change to the planner.
# Change the topic, the model and the paths to your own; docs/beliefs.md lists the keys. As it is, it reads:
#
#   MSG: planner_msgs/ParticleFilters
#   std_msgs/Header header  # in base_link, say
#   ParticleFilter[] filters
#
#   MSG: planner_msgs/ParticleFilter
#   uint32 track_id
#   geometry_msgs/Point position
#   uint8 approach_phase  # 0 approach, 1 crossing, 2 done
#   uint8 action  # 0 stop, 1 edge, 2 go
#   Particle[] particles
#
#   MSG: planner_msgs/Particle
#   float32 weight
#   uint8 place  # 0 kerb, 1 road, 2 gone
#   bool will_cross
#   bool is_distracted
/**/explainer:
  ros__parameters:
    marker_frame: map                   # offline, places are moved into this frame by /tf
    inputs:
      pedestrians:
        topic: /planning/particle_filters
        model: pedestrian
        instance: filters[*].track_id   # [*] here makes each filter an instance, which ends when it goes
        prefix: pedestrian_
        features:                       # what the particles do not hold
          ego: filters[*].approach_phase
        particles:                      # a feature with bins takes a measurement, such as particles[*].position.y
          place: filters[*].particles[*].place
          intent: filters[*].particles[*].will_cross
          attention: filters[*].particles[*].is_distracted
        weights: filters[*].particles[*].weight
        action: filters[*].action
        anchor: filters[*].position
