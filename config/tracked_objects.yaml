# Explains an array of tracked objects that each hold marginals, with no change to the planner.
# Change the topic, the model and the paths to your own; docs/beliefs.md lists the keys. As it is, it reads:
#
#   MSG: planner_msgs/TrackedObjects
#   std_msgs/Header header  # in base_link, say
#   TrackedObject[] objects
#
#   MSG: planner_msgs/TrackedObject
#   unique_identifier_msgs/UUID object_id
#   uint8 label  # 7 is a pedestrian
#   geometry_msgs/PoseWithCovariance pose
#   string approach_phase  # approach, crossing or done
#   float32[3] place_probabilities  # kerb, road, gone
#   float32 crossing_probability
#   float32 distracted_probability
#   string decision  # stop, edge or go
#   bool is_binding
/**/explainer:
  ros__parameters:
    marker_frame: map                   # offline, places are moved into this frame by /tf
    inputs:
      pedestrians:
        topic: /planning/tracked_objects
        model: pedestrian
        instance: objects[*].object_id  # [*] here makes each object an instance, which ends when it goes
        only: objects[*].label=7
        features:                       # a value, or a weight for each value in the model's order
          ego: objects[*].approach_phase
          place: objects[*].place_probabilities
        chances:                        # of some values; the one that is left out has the rest
          intent:
            cross: objects[*].crossing_probability
          attention:
            distracted: objects[*].distracted_probability
        action: objects[*].decision
        binding: objects[*].is_binding
        anchor: objects[*].pose
