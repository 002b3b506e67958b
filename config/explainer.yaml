# The explainer's parameters, at their defaults. `sip-ros replay` reads this same file.
/**/explainer:
  ros__parameters:
    # tables: /path/to/folder    # of *.tables and *.onnx files
    autostart: true
    topics: ["pomdp/*/belief"]   # of sip_ros/Belief or BeliefArray; relative to the node's namespace
    rate: 10.0                   # Hz

    probe: ""                    # ks:K, ge:LAMBDA or my:K; empty: each model's default
    floor: 0.05                  # an opacity below this becomes zero
    window: 3.0                  # seconds over which influence is summed
    sentences: true

    stale_after: 1.5             # seconds
    forget_after: 5.0            # seconds

    markers: true
    mark_all: false              # also draw the instances that do not act
    vehicle_frame: base_link     # the vehicle's sentence is drawn behind it
    marker_frame: map            # for beliefs that name no frame
    marker_size: 2.0             # metres
    marker_height: 2.5           # metres above the anchor
    marker_color: [1.0, 0.85, 0.1]
    binding_color: [1.0, 0.55, 0.1]
    binding_scale: 2.0

    reliability: best_effort     # or reliable
    queue_depth: 50              # messages per topic
    max_instances: 5000
    max_message_mb: 16.0

    # A planner's own message type, read without changing the planner:
    # inputs:
    #   junction:
    #     topic: /planner/state
    #     model: light
    #     probabilities: belief.data    # a path of fields
    #     action: decision              # a name, or an index into the model's actions
    #     frame: map
    #     anchors:
    #       light: [12.0, 3.0, 4.0]     # fixed
    #       car: oncoming.pose          # or from a field
