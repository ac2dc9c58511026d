# Model-written questions and answers about Kubernetes v1.20.2, with model-labelled categories and difficulties.
# A test finds every path and symbol of the evidence in that tree.

version: 1
repository:
  name: kubernetes
  title: Kubernetes
  url: https://github.com/kubernetes/kubernetes
  ref: v1.20.2
  commit: faecb196815e248d3ecfb03c680a4507229c2a56
questions:
  - id: scheduler-backoff
    category: troubleshooting
    difficulty: medium
    question: >-
      My pod stayed Pending for several seconds after I added a node with plenty of room, and at other
      times the scheduler leaves it alone for over a minute. Where is it decided when a pod that failed
      to schedule is tried again, and what are the delays?
    answer: >-
      `MakeDefaultErrorFunc` (pkg/scheduler/factory.go) returns a failed pod to the `PriorityQueue`
      through `AddUnschedulableIfNotPresent` (pkg/scheduler/internal/queue/scheduling_queue.go). It goes
      to `unschedulableQ`, or to `podBackoffQ` if a move request arrived during its attempt. Cluster
      events such as a new node call `MoveAllToActiveOrBackoffQueue`, but a pod that is still backing
      off waits in the backoff queue, which `flushBackoffQCompleted` checks every second.
      `calculateBackoffDuration` starts at 1 s and doubles with each attempt up to 10 s by default. With
      no event, `flushUnschedulableQLeftover` runs every 30 s and moves pods that have waited more than
      60 s.
    evidence:
      - path: pkg/scheduler/factory.go
        symbols: [MakeDefaultErrorFunc]
      - path: pkg/scheduler/internal/queue/scheduling_queue.go
        symbols:
          [
            PriorityQueue,
            AddUnschedulableIfNotPresent,
            unschedulableQ,
            podBackoffQ,
            MoveAllToActiveOrBackoffQueue,
            flushBackoffQCompleted,
            calculateBackoffDuration,
            flushUnschedulableQLeftover
          ]

  - id: kubectl-subcommand
    category: feature_extension
    difficulty: easy
    question: >-
      I would like to contribute a new built-in kubectl subcommand, but cmd/kubectl is nearly empty.
      Where do the commands live, how is one structured, and where do I register mine?
    answer: >-
      The binary only calls `NewDefaultKubectlCommand` (cmd/kubectl/kubectl.go). Each command is a
      package under staging/src/k8s.io/kubectl/pkg/cmd with an options struct, a constructor that
      returns a cobra command, and Complete, Validate and Run methods, as `ScaleOptions` and
      `NewCmdScale` show (staging/src/k8s.io/kubectl/pkg/cmd/scale/scale.go). Register the constructor
      in `NewKubectlCommand`, in one of the `CommandGroups` or with `AddCommand`
      (staging/src/k8s.io/kubectl/pkg/cmd/cmd.go).
    evidence:
      - path: cmd/kubectl/kubectl.go
        symbols: [NewDefaultKubectlCommand]
      - path: staging/src/k8s.io/kubectl/pkg/cmd/scale/scale.go
        symbols: [ScaleOptions, NewCmdScale]
      - path: staging/src/k8s.io/kubectl/pkg/cmd/cmd.go
        symbols: [NewKubectlCommand, CommandGroups, AddCommand]

  - id: cri-client
    category: code_understanding
    difficulty: medium
    question: >-
      I keep reading that the kubelet talks to containerd "over CRI". Where is the client that makes
      those calls, where is the protocol defined, and where does the kubelet create the client?
    answer: >-
      The client is `remoteRuntimeService`, made by `NewRemoteRuntimeService`, which dials the runtime's
      endpoint over gRPC and wraps calls such as `RunPodSandbox`
      (pkg/kubelet/cri/remote/remote_runtime.go). Images have their own client, from
      `NewRemoteImageService` (pkg/kubelet/cri/remote/remote_image.go). They implement the Go interfaces
      `RuntimeService` and `ImageManagerService` (staging/src/k8s.io/cri-api/pkg/apis/services.go) over
      the gRPC services `RuntimeService` and `ImageService`
      (staging/src/k8s.io/cri-api/pkg/apis/runtime/v1alpha2/api.proto). `PreInitRuntimeService`
      (pkg/kubelet/kubelet.go) creates both clients.
    evidence:
      - path: pkg/kubelet/cri/remote/remote_runtime.go
        symbols: [remoteRuntimeService, NewRemoteRuntimeService, RunPodSandbox]
      - path: pkg/kubelet/cri/remote/remote_image.go
        symbols: [NewRemoteImageService]
      - path: staging/src/k8s.io/cri-api/pkg/apis/services.go
        symbols: [RuntimeService, ImageManagerService]
      - path: staging/src/k8s.io/cri-api/pkg/apis/runtime/v1alpha2/api.proto
        symbols: [RuntimeService, ImageService]
      - path: pkg/kubelet/kubelet.go
        symbols: [PreInitRuntimeService]

  - id: informer-pipeline
    category: design_patterns
    difficulty: hard
    question: >-
      Every controller registers handlers on a shared informer. How does a change travel from the API
      server to my handler, is the cache already updated by then, and can one slow handler hold up the
      others?
    answer: >-
      A reflector's `ListAndWatch` (staging/src/k8s.io/client-go/tools/cache/reflector.go) puts changes
      into a `DeltaFIFO` (staging/src/k8s.io/client-go/tools/cache/delta_fifo.go). `processLoop`
      (staging/src/k8s.io/client-go/tools/cache/controller.go) pops them and passes them to
      `HandleDeltas` (staging/src/k8s.io/client-go/tools/cache/shared_informer.go), which updates the
      indexer first and then calls `distribute`, so the cache is at least as new as the event. Each
      handler has its own `processorListener`, with its own goroutines and an unbounded ring buffer,
      `pendingNotifications`. A slow handler therefore uses memory but does not block the others.
    evidence:
      - path: staging/src/k8s.io/client-go/tools/cache/reflector.go
        symbols: [ListAndWatch]
      - path: staging/src/k8s.io/client-go/tools/cache/delta_fifo.go
        symbols: [DeltaFIFO]
      - path: staging/src/k8s.io/client-go/tools/cache/controller.go
        symbols: [processLoop]
      - path: staging/src/k8s.io/client-go/tools/cache/shared_informer.go
        symbols: [HandleDeltas, distribute, processorListener, pendingNotifications]

  - id: crash-loop-backoff
    category: troubleshooting
    difficulty: hard
    question: >-
      My container is in CrashLoopBackOff and the wait between restarts keeps growing. Where is that
      delay computed, what are its bounds, and how long must the container run before the delay resets?
    answer: >-
      The kubelet builds its backoff from the constants `backOffPeriod`, 10 s, and
      `MaxContainerBackOff`, 300 s (pkg/kubelet/kubelet.go). Before it starts a container, `SyncPod`
      calls `doBackOff`, which measures from the last exit's `FinishedAt` and returns
      `ErrCrashLoopBackOff` while the delay lasts (pkg/kubelet/kuberuntime/kuberuntime_manager.go).
      `Next` doubles the delay up to the maximum, and `hasExpired` resets it when the exit comes more
      than twice the maximum, 10 minutes, after the last restart
      (staging/src/k8s.io/client-go/util/flowcontrol/backoff.go).
    evidence:
      - path: pkg/kubelet/kubelet.go
        symbols: [backOffPeriod, MaxContainerBackOff]
      - path: pkg/kubelet/kuberuntime/kuberuntime_manager.go
        symbols: [SyncPod, doBackOff, FinishedAt, ErrCrashLoopBackOff]
      - path: staging/src/k8s.io/client-go/util/flowcontrol/backoff.go
        symbols: [Next, hasExpired]

  - id: pleg-unhealthy
    category: troubleshooting
    difficulty: medium
    question: >-
      A node flips to NotReady with "PLEG is not healthy: pleg was last seen active 3m10s ago". What
      does this check measure, what makes it fail, and what does the kubelet do meanwhile?
    answer: >-
      The pod lifecycle event generator's `relist` asks the container runtime for all pods with
      `GetPods` and records a timestamp when that succeeds. `Healthy` fails once the timestamp is older
      than `relistThreshold`, 3 minutes (pkg/kubelet/pleg/generic.go). So the cause is a runtime that is
      slow, hung or failing, either in listing or in the status calls that follow. Relisting repeats
      after `plegRelistPeriod`, 1 s. The check is registered with `addHealthCheck`, and while
      `runtimeErrors` reports it, `syncLoop` skips pod synchronisation (pkg/kubelet/kubelet.go).
    evidence:
      - path: pkg/kubelet/pleg/generic.go
        symbols: [relist, GetPods, Healthy, relistThreshold]
      - path: pkg/kubelet/kubelet.go
        symbols: [plegRelistPeriod, addHealthCheck, runtimeErrors, syncLoop]

  - id: scheduler-plugin
    category: feature_extension
    difficulty: hard
    question: >-
      I want the scheduler to reject nodes by a rule of my own. What must I implement, and how do I
      register it, both as an in-tree plugin that is on by default and in my own scheduler binary?
    answer: >-
      Implement `FilterPlugin`, which is `Name` and `Filter` (pkg/scheduler/framework/interface.go),
      with a factory function. In tree, add the factory to `NewInTreeRegistry`
      (pkg/scheduler/framework/plugins/registry.go) and enable it in the Filter list of
      `getDefaultConfig` (pkg/scheduler/algorithmprovider/registry.go). Out of tree, pass `WithPlugin`
      to `NewSchedulerCommand` (cmd/kube-scheduler/app/server.go) in your own main, and enable the
      plugin in a scheduler profile. The two registries are merged when the scheduler is built, from
      `frameworkOutOfTreeRegistry` (pkg/scheduler/scheduler.go).
    evidence:
      - path: pkg/scheduler/framework/interface.go
        symbols: [FilterPlugin, Name, Filter]
      - path: pkg/scheduler/framework/plugins/registry.go
        symbols: [NewInTreeRegistry]
      - path: pkg/scheduler/algorithmprovider/registry.go
        symbols: [getDefaultConfig]
      - path: cmd/kube-scheduler/app/server.go
        symbols: [WithPlugin, NewSchedulerCommand]
      - path: pkg/scheduler/scheduler.go
        symbols: [frameworkOutOfTreeRegistry]

  - id: nodes-to-score
    category: code_understanding
    difficulty: medium
    question: >-
      On a 5,000-node cluster the scheduler does not always pick the best node. Does it look at every
      node? With the default configuration, how many feasible nodes does it look for, and how does it
      break ties?
    answer: >-
      No. `numFeasibleNodesToFind` (pkg/scheduler/core/generic_scheduler.go) stops filtering once enough
      feasible nodes are found. Unless `percentageOfNodesToScore` is set, the percentage is 50 minus
      nodes/125, at least 5, and the count is at least `minFeasibleNodesToFind`, 100. For 5,000 nodes
      that is 10%, or 500 nodes. `nextStartNodeIndex` makes the next search start where this one ended.
      `selectHost` picks at random among the nodes with the top score.
    evidence:
      - path: pkg/scheduler/core/generic_scheduler.go
        symbols:
          [
            numFeasibleNodesToFind,
            percentageOfNodesToScore,
            minFeasibleNodesToFind,
            nextStartNodeIndex,
            selectHost
          ]

  - id: image-pull-backoff
    category: troubleshooting
    difficulty: medium
    question: >-
      I loaded myapp:latest onto the node by hand and set no pull policy, yet the pod alternates between
      ErrImagePull and ImagePullBackOff. Which code decides to pull anyway, and what is the difference
      between the two states?
    answer: >-
      `SetDefaults_Container` (pkg/apis/core/v1/defaults.go) defaults the policy to `PullAlways` when
      the tag is latest, and to `PullIfNotPresent` otherwise. In the kubelet, `EnsureImageExists` asks
      `shouldPullImage` (pkg/kubelet/images/image_manager.go), which is true for Always even if the
      image is present. A pull that fails returns `ErrImagePull` and advances a backoff keyed by pod UID
      and image; a sync during that backoff returns `ErrImagePullBackOff` without pulling. Set the
      policy to IfNotPresent or Never, or use another tag.
    evidence:
      - path: pkg/apis/core/v1/defaults.go
        symbols: [SetDefaults_Container]
      - path: pkg/kubelet/images/image_manager.go
        symbols:
          [
            PullAlways,
            PullIfNotPresent,
            EnsureImageExists,
            shouldPullImage,
            ErrImagePull,
            ErrImagePullBackOff
          ]

  - id: qos-class
    category: code_understanding
    difficulty: easy
    question: >-
      Which function decides whether a pod is Guaranteed, Burstable or BestEffort? Do init containers
      and GPU requests count?
    answer: >-
      `GetPodQOS` (pkg/apis/core/v1/helper/qos/qos.go) decides; the internal API type has a twin,
      `GetPodQOS` (pkg/apis/core/helper/qos/qos.go). It looks at `Containers` and `InitContainers`, and
      only at CPU and memory (`supportedQoSComputeResources`), so GPUs do not count. A pod with no
      requests or limits is BestEffort. It is Guaranteed if every container has both CPU and memory
      limits and the summed requests equal the summed limits. Otherwise it is Burstable.
    evidence:
      - path: pkg/apis/core/v1/helper/qos/qos.go
        symbols: [GetPodQOS]
      - path: pkg/apis/core/helper/qos/qos.go
        symbols: [GetPodQOS, Containers, InitContainers, supportedQoSComputeResources]

  - id: admission-plugin
    category: feature_extension
    difficulty: medium
    question: >-
      I need a compiled-in admission plugin that changes pods on creation and then validates them. Which
      interfaces do I implement, and what must I edit for kube-apiserver to know it, run it in the right
      order and enable it by default?
    answer: >-
      Implement `Handles`, with `Admit` of `MutationInterface` and `Validate` of `ValidationInterface`
      (staging/src/k8s.io/apiserver/pkg/admission/interfaces.go). Give the package a `PluginName` and a
      `Register` function, as `AlwaysPullImages` does
      (plugin/pkg/admission/alwayspullimages/admission.go). Then call it from
      `RegisterAllAdmissionPlugins`, put its name in `AllOrderedPlugins`, which sets the order, and add
      it to `defaultOnPlugins` in `DefaultOffAdmissionPlugins` (pkg/kubeapiserver/options/plugins.go).
    evidence:
      - path: staging/src/k8s.io/apiserver/pkg/admission/interfaces.go
        symbols: [Handles, Admit, MutationInterface, Validate, ValidationInterface]
      - path: plugin/pkg/admission/alwayspullimages/admission.go
        symbols: [PluginName, Register, AlwaysPullImages]
      - path: pkg/kubeapiserver/options/plugins.go
        symbols: [RegisterAllAdmissionPlugins, AllOrderedPlugins, defaultOnPlugins, DefaultOffAdmissionPlugins]

  - id: workqueue-dedup
    category: design_patterns
    difficulty: medium
    question: >-
      Controllers run several workers on one work queue without locking each object. What stops two
      workers from handling the same key at once, what happens if the key is added while it is being
      handled, and how are retries paced by default?
    answer: >-
      The queue keeps a `dirty` set and a `processing` set beside its list
      (staging/src/k8s.io/client-go/util/workqueue/queue.go). `Add` ignores a key that is already dirty,
      and only marks a key that is being processed. `Get` moves a key from dirty to processing. `Done`
      queues it again if it became dirty meanwhile, so it is handled once more and never concurrently.
      `DefaultControllerRateLimiter`
      (staging/src/k8s.io/client-go/util/workqueue/default_rate_limiters.go) takes the longer of a
      per-key exponential delay, from 5 ms to 1000 s, and a shared token bucket of 10 a second with a
      burst of 100.
    evidence:
      - path: staging/src/k8s.io/client-go/util/workqueue/queue.go
        symbols: [dirty, processing, Add, Get, Done]
      - path: staging/src/k8s.io/client-go/util/workqueue/default_rate_limiters.go
        symbols: [DefaultControllerRateLimiter]

  - id: memory-eviction-order
    category: troubleshooting
    difficulty: hard
    question: >-
      Under memory pressure the kubelet evicted my high-priority pod and left a low-priority one
      running. I thought that priority or QoS class decided this. What order does the code really use,
      and are any pods exempt?
    answer: >-
      `rankMemoryPressure` (pkg/kubelet/eviction/helpers.go) sorts first by `exceedMemoryRequests`, so
      pods that use more memory than they request go first; then by `priority`, lowest first; then by
      how far usage exceeds the request. QoS class is not a sort key. A high-priority pod over its
      request therefore goes before a low-priority pod within its request. `synchronize` applies the
      ranking and calls `evictPod`, which refuses pods for which `IsCriticalPod` holds
      (pkg/kubelet/eviction/eviction_manager.go): static, mirror and system-critical pods.
    evidence:
      - path: pkg/kubelet/eviction/helpers.go
        symbols: [rankMemoryPressure, exceedMemoryRequests]
      - path: pkg/kubelet/eviction/eviction_manager.go
        symbols: [priority, synchronize, evictPod, IsCriticalPod]

  - id: handler-chain
    category: code_understanding
    difficulty: hard
    question: >-
      In what order does the API server apply authentication, authorization, audit, impersonation and
      its limit on concurrent requests? Is an impersonated request authorized as the caller or as the
      impersonated user?
    answer: >-
      `DefaultBuildHandlerChain` (staging/src/k8s.io/apiserver/pkg/server/config.go) wraps handlers from
      the inside out, so a request meets them in the reverse of the source order: `WithAuthentication`,
      `WithAudit`, `WithImpersonation`, then `WithPriorityAndFairness` (or `WithMaxInFlightLimit` when
      flow control is off), and last `WithAuthorization`. `WithImpersonation`
      (staging/src/k8s.io/apiserver/pkg/endpoints/filters/impersonation.go) checks that the caller may
      impersonate and then replaces the user in the context, so the request itself is authorized as the
      impersonated user.
    evidence:
      - path: staging/src/k8s.io/apiserver/pkg/server/config.go
        symbols:
          [
            DefaultBuildHandlerChain,
            WithAuthentication,
            WithAudit,
            WithPriorityAndFairness,
            WithMaxInFlightLimit,
            WithAuthorization
          ]
      - path: staging/src/k8s.io/apiserver/pkg/endpoints/filters/impersonation.go
        symbols: [WithImpersonation]

  - id: new-controller
    category: feature_extension
    difficulty: hard
    question: >-
      I wrote a controller that should run inside kube-controller-manager. How do I get it started,
      where does it get its client and informers, and where are its default permissions granted?
    answer: >-
      Write an `InitFunc` and add it to the map in `NewControllerInitializers`; `StartControllers` runs
      it if `IsControllerEnabled` allows (cmd/kube-controller-manager/app/controllermanager.go). It
      receives a `ControllerContext`. As `startPodGCController` shows, it takes a named client from
      `ClientBuilder` and shared informers from `InformerFactory`, and runs the controller in a
      goroutine (cmd/kube-controller-manager/app/core.go). Grant its permissions with
      `addControllerRole` in `buildControllerRoles`
      (plugin/pkg/auth/authorizer/rbac/bootstrappolicy/controller_policy.go), under the name
      system:controller: followed by the client's name.
    evidence:
      - path: cmd/kube-controller-manager/app/controllermanager.go
        symbols: [InitFunc, NewControllerInitializers, StartControllers, IsControllerEnabled]
      - path: cmd/kube-controller-manager/app/core.go
        symbols: [ControllerContext, startPodGCController, ClientBuilder, InformerFactory]
      - path: plugin/pkg/auth/authorizer/rbac/bootstrappolicy/controller_policy.go
        symbols: [addControllerRole, buildControllerRoles]

  - id: cronjob-missed-starts
    category: troubleshooting
    difficulty: easy
    question: >-
      After a weekend outage my every-minute CronJob never ran again, and its events say "Cannot
      determine if job needs to be started". Which code gives up, why, and which field gets it going?
    answer: >-
      `getRecentUnmetScheduleTimes` (pkg/controller/cronjob/utils.go) lists the start times missed since
      `LastScheduleTime`, or since creation, and returns an error once there are more than 100.
      `syncOne` then records a `FailedNeedsStart` event and starts nothing
      (pkg/controller/cronjob/cronjob_controller.go), so the count only grows. Setting
      spec.startingDeadlineSeconds limits how far back it looks; choose a window that holds at most 100
      starts.
    evidence:
      - path: pkg/controller/cronjob/utils.go
        symbols: [getRecentUnmetScheduleTimes]
      - path: pkg/controller/cronjob/cronjob_controller.go
        symbols: [LastScheduleTime, syncOne, FailedNeedsStart]

  - id: rbac-decision
    category: code_understanding
    difficulty: hard
    question: >-
      How does the RBAC authorizer get from a request to a decision? I am curious which bindings it
      reads first, how a subresource like pods/log is matched, and whether RBAC can deny something that
      a later webhook authorizer would allow.
    answer: >-
      `RBACAuthorizer` visits the user's rules until `RuleAllows` matches the verb, API group, resource
      and name; a subresource is matched as the combined string resource/subresource
      (plugin/pkg/auth/authorizer/rbac/rbac.go). `VisitRulesFor` (pkg/registry/rbac/validation/rule.go)
      goes through ClusterRoleBindings first, then the RoleBindings of the request's namespace. With no
      match RBAC returns no opinion, never a denial. `unionAuthzHandler` stops only at `DecisionAllow`
      or `DecisionDeny` (staging/src/k8s.io/apiserver/pkg/authorization/union/union.go), so a later
      authorizer can still allow the request.
    evidence:
      - path: plugin/pkg/auth/authorizer/rbac/rbac.go
        symbols: [RBACAuthorizer, RuleAllows]
      - path: pkg/registry/rbac/validation/rule.go
        symbols: [VisitRulesFor]
      - path: staging/src/k8s.io/apiserver/pkg/authorization/union/union.go
        symbols: [unionAuthzHandler, DecisionAllow, DecisionDeny]

  - id: feature-gated-field
    category: feature_extension
    difficulty: hard
    question: >-
      I am adding an alpha field to PodSpec. Where do I declare its feature gate, and how does the API
      server keep the field from being stored while the gate is off without wiping it from pods that
      already have it?
    answer: >-
      Declare a feature constant and add it to `defaultKubernetesFeatureGates` as `Alpha` and off by
      default (pkg/features/kube_features.go). Clear the field in `dropDisabledFields`, which
      `DropDisabledPodFields` calls, but only when the gate is off and the old spec does not use the
      field, as the check with `ephemeralContainersInUse` does (pkg/api/pod/util.go). The pod strategy
      runs this in `PrepareForCreate`, with no old pod, and in `PrepareForUpdate`
      (pkg/registry/core/pod/strategy.go).
    evidence:
      - path: pkg/features/kube_features.go
        symbols: [defaultKubernetesFeatureGates, Alpha]
      - path: pkg/api/pod/util.go
        symbols: [dropDisabledFields, DropDisabledPodFields, ephemeralContainersInUse]
      - path: pkg/registry/core/pod/strategy.go
        symbols: [PrepareForCreate, PrepareForUpdate]

  - id: namespace-terminating
    category: troubleshooting
    difficulty: hard
    question: >-
      My namespace has been Terminating for hours although it looks empty. The only other oddity is that
      an aggregated API, metrics-server, is down. Which code is holding the namespace, and where does it
      report why?
    answer: >-
      The namespace controller's `Delete` calls `deleteAllContent`, and calls `finalizeNamespace` to
      remove the kubernetes finalizer only if that returns no error and nothing remains
      (pkg/controller/namespace/deletion/namespaced_resources_deleter.go). It finds resource types with
      `discoverResourcesFn`. An unavailable aggregated API makes discovery fail; the controller deletes
      what it can, but still returns the error and retries. `ProcessDiscoverResourcesErr` reports it in
      the namespace's status as the condition `NamespaceDeletionDiscoveryFailure`
      (pkg/controller/namespace/deletion/status_condition_utils.go). Repair or delete the APIService.
    evidence:
      - path: pkg/controller/namespace/deletion/namespaced_resources_deleter.go
        symbols: [Delete, deleteAllContent, finalizeNamespace, discoverResourcesFn]
      - path: pkg/controller/namespace/deletion/status_condition_utils.go
        symbols: [ProcessDiscoverResourcesErr, NamespaceDeletionDiscoveryFailure]

  - id: iptables-balancing
    category: code_understanding
    difficulty: medium
    question: >-
      In iptables mode no proxy process handles the traffic, so how does kube-proxy spread connections
      evenly over a Service's three endpoints? Where are the rules generated?
    answer: >-
      `syncProxyRules` (pkg/proxy/iptables/proxier.go) writes a KUBE-SVC- chain for each service port,
      reached from KUBE-SERVICES, and a KUBE-SEP- chain for each endpoint, which does the `DNAT`. The
      service chain jumps to each endpoint chain in turn with the `statistic` match in random mode. Rule
      i of n, counted from 0, has probability 1/(n-i), from `computeProbability`, and the last is
      unconditional: 1/3, 1/2, then always. The rules are loaded together through `RestoreAll`, which
      runs iptables-restore.
    evidence:
      - path: pkg/proxy/iptables/proxier.go
        symbols: [syncProxyRules, DNAT, statistic, computeProbability, RestoreAll]

  - id: rest-strategy
    category: design_patterns
    difficulty: hard
    question: >-
      Pods, Services and Deployments have different rules on create and update, yet I can find only one
      implementation of Create for most resources. How does the generic code get each resource's
      behaviour, and why is the status in my pod update ignored?
    answer: >-
      It is the strategy pattern. The generic `Store` has a `CreateStrategy`, an `UpdateStrategy` and a
      `DeleteStrategy` (staging/src/k8s.io/apiserver/pkg/registry/generic/registry/store.go).
      `BeforeCreate` calls the `PrepareForCreate`, `Validate` and `Canonicalize` of a
      `RESTCreateStrategy` (staging/src/k8s.io/apiserver/pkg/registry/rest/create.go), and updates work
      alike. For pods, `podStrategy` copies the old status over the new one in `PrepareForUpdate`
      (pkg/registry/core/pod/strategy.go). `NewStorage` wires it in, and serves the status subresource
      from a copy of the store that uses `StatusStrategy` (pkg/registry/core/pod/storage/storage.go).
    evidence:
      - path: staging/src/k8s.io/apiserver/pkg/registry/generic/registry/store.go
        symbols: [Store, CreateStrategy, UpdateStrategy, DeleteStrategy]
      - path: staging/src/k8s.io/apiserver/pkg/registry/rest/create.go
        symbols: [BeforeCreate, PrepareForCreate, Validate, Canonicalize, RESTCreateStrategy]
      - path: pkg/registry/core/pod/strategy.go
        symbols: [podStrategy, PrepareForUpdate]
      - path: pkg/registry/core/pod/storage/storage.go
        symbols: [NewStorage, StatusStrategy]

  - id: get-pods-column
    category: feature_extension
    difficulty: medium
    question: >-
      I want to add a column to "kubectl get pods -o wide", but I cannot find the existing columns
      anywhere in kubectl's source. Where are they defined, and what do I change?
    answer: >-
      The API server builds the table. kubectl only asks for it, through the Accept header that
      `transformRequests` sets (staging/src/k8s.io/kubectl/pkg/cmd/get/get.go). Add the column to
      `podColumnDefinitions` in `AddHandlers`, with `Priority` 1 so that it shows only in wide output,
      and append its cell in `printPod` under the `Wide` option
      (pkg/printers/internalversion/printers.go). Pod storage uses those handlers as its
      `TableConvertor` (pkg/registry/core/pod/storage/storage.go), so it is kube-apiserver that must be
      rebuilt.
    evidence:
      - path: staging/src/k8s.io/kubectl/pkg/cmd/get/get.go
        symbols: [transformRequests]
      - path: pkg/printers/internalversion/printers.go
        symbols: [podColumnDefinitions, AddHandlers, Priority, printPod, Wide]
      - path: pkg/registry/core/pod/storage/storage.go
        symbols: [TableConvertor]

  - id: hpa-missing-request
    category: troubleshooting
    difficulty: medium
    question: >-
      My HPA on CPU utilization has shown <unknown> and "missing request for cpu" since I added a
      sidecar, although the main container has a CPU request. Where does that come from, and why does
      the sidecar matter?
    answer: >-
      `calculatePodRequests`, called by `GetResourceReplicas`
      (pkg/controller/podautoscaler/replica_calculator.go), sums the request over every container of
      each pod and fails if any one lacks it. It is needed because `GetResourceUtilizationRatio`
      (pkg/controller/podautoscaler/metrics/utilization.go) computes utilization as total usage over
      total requests. The controller reports the failure as `FailedGetResourceMetric`
      (pkg/controller/podautoscaler/horizontal.go). Give the sidecar a CPU request, or target an average
      value or a single container.
    evidence:
      - path: pkg/controller/podautoscaler/replica_calculator.go
        symbols: [calculatePodRequests, GetResourceReplicas]
      - path: pkg/controller/podautoscaler/metrics/utilization.go
        symbols: [GetResourceUtilizationRatio]
      - path: pkg/controller/podautoscaler/horizontal.go
        symbols: [FailedGetResourceMetric]

  - id: rolling-update-limits
    category: code_understanding
    difficulty: hard
    question: >-
      With 10 replicas, and maxSurge and maxUnavailable both 25%, how many pods may exist and how few
      may be available during a rolling update? Where are the percentages rounded and enforced, and what
      if both round to zero?
    answer: >-
      At most 13 exist and at least 8 are available. `ResolveFenceposts` rounds surge up, to 3, and
      unavailable down, to 2; if both are 0 it sets unavailable to 1. `NewRSNewReplicas` keeps the total
      within replicas plus surge (pkg/controller/deployment/util/deployment_util.go). `rolloutRolling`
      first scales up with `reconcileNewReplicaSet`, and otherwise scales down with
      `reconcileOldReplicaSets`, which removes unhealthy old replicas first and keeps `minAvailable`,
      replicas minus unavailable (pkg/controller/deployment/rolling.go).
    evidence:
      - path: pkg/controller/deployment/util/deployment_util.go
        symbols: [ResolveFenceposts, NewRSNewReplicas]
      - path: pkg/controller/deployment/rolling.go
        symbols: [rolloutRolling, reconcileNewReplicaSet, reconcileOldReplicaSets, minAvailable]

  - id: pod-field-selector
    category: feature_extension
    difficulty: hard
    question: >-
      "kubectl get pods --field-selector spec.priorityClassName=high" fails with "field label not
      supported". What would I have to change in the source to support that selector?
    answer: >-
      Two places in the API server. Accept the label in the function that `addConversionFuncs` registers
      for Pod with `AddFieldLabelConversionFunc` (pkg/apis/core/v1/conversion.go), which is where the
      error comes from. Then add the field's value to the set built by `ToSelectableFields`, which
      `GetAttrs` and `MatchPod` use for filtering (pkg/registry/core/pod/strategy.go). With only the
      first change the selector is accepted but matches no pod. kubectl needs no change.
    evidence:
      - path: pkg/apis/core/v1/conversion.go
        symbols: [addConversionFuncs, AddFieldLabelConversionFunc]
      - path: pkg/registry/core/pod/strategy.go
        symbols: [ToSelectableFields, GetAttrs, MatchPod]

  - id: pvc-terminating
    category: troubleshooting
    difficulty: medium
    question: >-
      I deleted a PersistentVolumeClaim and it is stuck in Terminating. The only pod that mentions it
      has Completed. What put a finalizer on the claim, what removes it, and does a finished pod really
      count as using it?
    answer: >-
      The StorageObjectInUseProtection admission plugin adds `PVCProtectionFinalizer`,
      kubernetes.io/pvc-protection
      (plugin/pkg/admission/storage/storageobjectinuseprotection/admission.go). `processPVC` removes it
      only when `isBeingUsed` is false, after asking the informer's cache and then the API server
      (pkg/controller/volume/pvcprotection/pvc_protection_controller.go). `podUsesPVC` counts any pod
      that has a `NodeName` and names the claim in a volume, whatever its phase. So the Completed pod
      does hold the claim, and must be deleted.
    evidence:
      - path: plugin/pkg/admission/storage/storageobjectinuseprotection/admission.go
        symbols: [PVCProtectionFinalizer]
      - path: pkg/controller/volume/pvcprotection/pvc_protection_controller.go
        symbols: [processPVC, isBeingUsed, podUsesPVC, NodeName]

  - id: replicaset-scale-down
    category: code_understanding
    difficulty: medium
    question: >-
      When I scale a ReplicaSet down, how does it choose which pods to delete? I would like the full
      order of preference.
    answer: >-
      `getPodsToDelete` ranks pods with `getPodsRankedByRelatedPodsOnSameNode`
      (pkg/controller/replicaset/replica_set.go) and sorts them by the `Less` of `ActivePodsWithRanks`
      (pkg/controller/controller_utils.go). Deleted first are: pods with no node; Pending before Unknown
      before Running; not ready before ready; pods on nodes with more related pods; pods that have been
      ready for less time; pods with more container restarts; and newer pods.
    evidence:
      - path: pkg/controller/replicaset/replica_set.go
        symbols: [getPodsToDelete, getPodsRankedByRelatedPodsOnSameNode]
      - path: pkg/controller/controller_utils.go
        symbols: [Less, ActivePodsWithRanks]

  - id: volume-plugin
    category: feature_extension
    difficulty: medium
    question: >-
      For an experiment I want to add an in-tree volume type to the kubelet, like configMap. Leaving the
      API fields aside, which interfaces do I implement, where do I register the plugin, and how is it
      chosen for a volume?
    answer: >-
      Implement `VolumePlugin`, including `Init`, `GetPluginName`, `CanSupport`, `NewMounter` and
      `NewUnmounter` (pkg/volume/plugins.go), with a `Mounter` whose `SetUp` prepares the volume and an
      `Unmounter` with `TearDown` (pkg/volume/volume.go). Export a `ProbeVolumePlugins` function, as
      `configMapPlugin` does (pkg/volume/configmap/configmap.go), and append its result in the kubelet's
      own `ProbeVolumePlugins` (cmd/kubelet/app/plugins.go). `FindPluginBySpec` (pkg/volume/plugins.go)
      picks the plugin whose CanSupport is true, and fails if none or several are.
    evidence:
      - path: pkg/volume/plugins.go
        symbols: [VolumePlugin, Init, GetPluginName, CanSupport, NewMounter, NewUnmounter, FindPluginBySpec]
      - path: pkg/volume/volume.go
        symbols: [Mounter, SetUp, Unmounter, TearDown]
      - path: pkg/volume/configmap/configmap.go
        symbols: [ProbeVolumePlugins, configMapPlugin]
      - path: cmd/kubelet/app/plugins.go
        symbols: [ProbeVolumePlugins]

  - id: drain-blocked
    category: troubleshooting
    difficulty: hard
    question: >-
      kubectl drain keeps printing "Cannot evict pod as it would violate the pod's disruption budget".
      Which server code refuses, who computes the number that it checks, and which pods skip the check?
    answer: >-
      The eviction subresource, `EvictionREST`, refuses in `checkAndDecrement` with 429 Too Many
      Requests when the budget's `DisruptionsAllowed` is 0, and otherwise decrements it. `canIgnorePDB`
      lets through pods that are Succeeded, Failed, Pending or already being deleted
      (pkg/registry/core/pod/storage/eviction.go). The disruption controller computes the number:
      `trySync` counts ready pods with `countHealthyPods`, and `updatePdbStatus` stores currentHealthy
      minus desiredHealthy, at least 0 (pkg/controller/disruption/disruption.go).
    evidence:
      - path: pkg/registry/core/pod/storage/eviction.go
        symbols: [EvictionREST, checkAndDecrement, DisruptionsAllowed, canIgnorePDB]
      - path: pkg/controller/disruption/disruption.go
        symbols: [trySync, countHealthyPods, updatePdbStatus]

  - id: cascading-deletion
    category: code_understanding
    difficulty: hard
    question: >-
      When I delete a Deployment its ReplicaSets and pods disappear, but the deployment controller does
      not seem to delete them. What does, how does it find them, and what happens to an object that has
      a second owner?
    answer: >-
      The garbage collector does. `GraphBuilder` watches the deletable resources, and
      `processGraphChanges` keeps a graph of owner references; when an owner goes, it puts the
      dependents on the `attemptToDelete` queue (pkg/controller/garbagecollector/graph_builder.go).
      `attemptToDeleteItem` fetches each again, and `classifyReferences` sorts its owners into solid,
      dangling and waiting for their dependents' deletion
      (pkg/controller/garbagecollector/garbagecollector.go). With no solid owner the object is deleted,
      which cascades in turn. If one remains, the object stays and only its stale owner references are
      patched away.
    evidence:
      - path: pkg/controller/garbagecollector/graph_builder.go
        symbols: [GraphBuilder, processGraphChanges, attemptToDelete]
      - path: pkg/controller/garbagecollector/garbagecollector.go
        symbols: [attemptToDeleteItem, classifyReferences]

  - id: api-version-conversion
    category: design_patterns
    difficulty: hard
    question: >-
      There is a Deployment struct in pkg/apis/apps and others for v1, v1beta1 and v1beta2. Why so many,
      and how does the API server convert among them without a function for every pair?
    answer: >-
      It is a hub and spokes. The unversioned type is the hub, registered under `APIVersionInternal`
      (pkg/apis/apps/register.go), and each served version converts only to and from it. Most functions
      are generated and registered by `RegisterConversions`
      (pkg/apis/apps/v1/zz_generated.conversion.go); special cases such as
      `Convert_v1_Deployment_To_apps_Deployment` are written out (pkg/apis/apps/v1/conversion.go).
      `Install` (pkg/apis/apps/install/install.go) adds every version to a `Scheme`, which offers
      `ConvertToVersion` (staging/src/k8s.io/apimachinery/pkg/runtime/scheme.go). The versioning codec's
      `Decode` applies defaults and converts to the internal version, and `Encode` converts to the
      version served or stored
      (staging/src/k8s.io/apimachinery/pkg/runtime/serializer/versioning/versioning.go).
    evidence:
      - path: pkg/apis/apps/register.go
        symbols: [APIVersionInternal]
      - path: pkg/apis/apps/v1/zz_generated.conversion.go
        symbols: [RegisterConversions]
      - path: pkg/apis/apps/v1/conversion.go
        symbols: [Convert_v1_Deployment_To_apps_Deployment]
      - path: pkg/apis/apps/install/install.go
        symbols: [Install]
      - path: staging/src/k8s.io/apimachinery/pkg/runtime/scheme.go
        symbols: [Scheme, ConvertToVersion]
      - path: staging/src/k8s.io/apimachinery/pkg/runtime/serializer/versioning/versioning.go
        symbols: [Decode, Encode]

  - id: kubeadm-preflight
    category: feature_extension
    difficulty: medium
    question: >-
      I would like kubeadm to check one more thing about the host before both init and join. What do I
      implement, where do I add it, and how would users skip it?
    answer: >-
      Implement `Checker` (cmd/kubeadm/app/preflight/checks.go): `Name`, and `Check`, which returns
      warnings and errors, as `SwapCheck` does. Add it in `addCommonChecks`, which both
      `RunInitNodeChecks` and `RunJoinNodeChecks` call. `RunChecks` turns a check's errors into warnings
      when its name, or "all", is in `ignorePreflightErrors`, which users set with
      --ignore-preflight-errors.
    evidence:
      - path: cmd/kubeadm/app/preflight/checks.go
        symbols:
          [
            Checker,
            Name,
            Check,
            SwapCheck,
            addCommonChecks,
            RunInitNodeChecks,
            RunJoinNodeChecks,
            RunChecks,
            ignorePreflightErrors
          ]

  - id: update-conflict
    category: troubleshooting
    difficulty: medium
    question: >-
      My controller's updates sometimes fail with "the object has been modified; please apply your
      changes to the latest version and try again". Where is this raised, what is compared, and what
      does client-go offer for it?
    answer: >-
      The message is `OptimisticLockErrorMsg`. The generic store's `Update` returns it as a 409
      Conflict, from inside `GuaranteedUpdate`, when the resourceVersion of the submitted object differs
      from the stored one (staging/src/k8s.io/apiserver/pkg/registry/generic/registry/store.go). The
      write itself is an etcd transaction conditional on the key's `ModRevision`
      (staging/src/k8s.io/apiserver/pkg/storage/etcd3/store.go). Use `RetryOnConflict` with
      `DefaultRetry` (staging/src/k8s.io/client-go/util/retry/util.go), and fetch the object again
      inside the retried function.
    evidence:
      - path: staging/src/k8s.io/apiserver/pkg/registry/generic/registry/store.go
        symbols: [OptimisticLockErrorMsg, Update, GuaranteedUpdate]
      - path: staging/src/k8s.io/apiserver/pkg/storage/etcd3/store.go
        symbols: [ModRevision]
      - path: staging/src/k8s.io/client-go/util/retry/util.go
        symbols: [RetryOnConflict, DefaultRetry]

  - id: dead-node-eviction
    category: code_understanding
    difficulty: hard
    question: >-
      When a node loses power, its pods are only deleted nearly six minutes later. With default
      settings, which components and timers add up to that?
    answer: >-
      In the node lifecycle controller, `monitorNodeHealth` and `tryUpdateNodeHealth` set the Ready
      condition to Unknown when there has been no heartbeat for the grace period, and
      `doNoExecuteTaintingPass` adds the NoExecute taint `TaintNodeUnreachable`
      (pkg/controller/nodelifecycle/node_lifecycle_controller.go). `NodeMonitorGracePeriod` defaults to
      40 s (pkg/controller/nodelifecycle/config/v1alpha1/defaults.go). The DefaultTolerationSeconds
      admission plugin has given each pod a toleration of 300 s, `defaultUnreachableTolerationSeconds`
      (plugin/pkg/admission/defaulttolerationseconds/admission.go). `NoExecuteTaintManager` deletes the
      pod when that runs out, as scheduled by `processPodOnNode`
      (pkg/controller/nodelifecycle/scheduler/taint_manager.go).
    evidence:
      - path: pkg/controller/nodelifecycle/node_lifecycle_controller.go
        symbols: [monitorNodeHealth, tryUpdateNodeHealth, doNoExecuteTaintingPass, TaintNodeUnreachable]
      - path: pkg/controller/nodelifecycle/config/v1alpha1/defaults.go
        symbols: [NodeMonitorGracePeriod]
      - path: plugin/pkg/admission/defaulttolerationseconds/admission.go
        symbols: [defaultUnreachableTolerationSeconds]
      - path: pkg/controller/nodelifecycle/scheduler/taint_manager.go
        symbols: [NoExecuteTaintManager, processPodOnNode]

  - id: too-old-resource-version
    category: troubleshooting
    difficulty: hard
    question: >-
      My watch on a busy resource fails with "too old resource version" after a short disconnection.
      Which server code produces that, how much history does it keep, and how do client-go's informers
      recover?
    answer: >-
      The API server's watch cache keeps recent events in a ring buffer, and
      `GetAllEventsSinceThreadUnsafe` returns a 410 through `NewResourceExpired` when the requested
      version is older than the buffer reaches
      (staging/src/k8s.io/apiserver/pkg/storage/cacher/watch_cache.go). `resizeCacheLocked` doubles or
      halves the buffer, between 100 and 102,400 events, aiming to hold `eventFreshDuration`, 75 s. The
      reflector recognises the error with `isExpiredError`, leaves `ListAndWatch`, and lists again after
      a backoff. `relistResourceVersion` uses the last version seen, or "" for a consistent read if that
      has expired too (staging/src/k8s.io/client-go/tools/cache/reflector.go).
    evidence:
      - path: staging/src/k8s.io/apiserver/pkg/storage/cacher/watch_cache.go
        symbols: [GetAllEventsSinceThreadUnsafe, NewResourceExpired, resizeCacheLocked, eventFreshDuration]
      - path: staging/src/k8s.io/client-go/tools/cache/reflector.go
        symbols: [isExpiredError, ListAndWatch, relistResourceVersion]

  - id: preemption-victims
    category: code_understanding
    difficulty: hard
    question: >-
      When a high-priority pod does not fit anywhere, how does the scheduler choose which pods to
      preempt and on which node? Are PodDisruptionBudgets guaranteed to be respected?
    answer: >-
      `scheduleOne` calls `RunPostFilterPlugins` (pkg/scheduler/scheduler.go), which runs
      `DefaultPreemption` (pkg/scheduler/framework/plugins/defaultpreemption/default_preemption.go). For
      each candidate node, `selectVictimsOnNode` removes all lower-priority pods in simulation, checks
      that the pod fits, and adds back as many as it can: those protected by a budget first, and the
      most important first. `pickOneNodeForPreemption` prefers the fewest budget violations, then the
      lowest top victim priority, the smallest sum of priorities, the fewest victims and the latest
      start time. `PrepareCandidate` deletes the victims directly, so budgets are best effort only.
    evidence:
      - path: pkg/scheduler/scheduler.go
        symbols: [scheduleOne, RunPostFilterPlugins]
      - path: pkg/scheduler/framework/plugins/defaultpreemption/default_preemption.go
        symbols: [DefaultPreemption, selectVictimsOnNode, pickOneNodeForPreemption, PrepareCandidate]

  - id: encryption-provider
    category: feature_extension
    difficulty: hard
    question: >-
      I want to add another cipher for encrypting Secrets in etcd, next to aescbc and secretbox. What do
      I implement, where is it wired to the configuration file, and how does old data stay readable?
    answer: >-
      Implement `Transformer`, with `TransformToStorage` and `TransformFromStorage`
      (staging/src/k8s.io/apiserver/pkg/storage/value/transformer.go). Add a field to
      `ProviderConfiguration` (staging/src/k8s.io/apiserver/pkg/apis/config/types.go) and to its v1
      twin, count it in `validateSingleProvider`
      (staging/src/k8s.io/apiserver/pkg/apis/config/validation/validation.go), and add a case to
      `prefixTransformers` with a prefix of its own, like `aesCBCTransformerPrefixV1`
      (staging/src/k8s.io/apiserver/pkg/server/options/encryptionconfig/config.go). The transformer from
      `NewPrefixTransformers` (staging/src/k8s.io/apiserver/pkg/storage/value/transformer.go) writes
      with the first provider and reads with the one whose prefix matches, marking such data stale, so
      old providers must stay in the list.
    evidence:
      - path: staging/src/k8s.io/apiserver/pkg/storage/value/transformer.go
        symbols: [Transformer, TransformToStorage, TransformFromStorage, NewPrefixTransformers]
      - path: staging/src/k8s.io/apiserver/pkg/apis/config/types.go
        symbols: [ProviderConfiguration]
      - path: staging/src/k8s.io/apiserver/pkg/apis/config/validation/validation.go
        symbols: [validateSingleProvider]
      - path: staging/src/k8s.io/apiserver/pkg/server/options/encryptionconfig/config.go
        symbols: [prefixTransformers, aesCBCTransformerPrefixV1]

  - id: apply-three-way
    category: code_understanding
    difficulty: medium
    question: >-
      How does client-side kubectl apply know to delete a field that I removed from my YAML, while
      keeping fields that other controllers set? Does it work the same for custom resources?
    answer: >-
      `patchSimple` (staging/src/k8s.io/kubectl/pkg/cmd/apply/patcher.go) computes a three-way patch
      from the last applied configuration, the new file and the live object. `GetOriginalConfiguration`
      reads the first from the annotation `LastAppliedConfigAnnotation`
      (staging/src/k8s.io/kubectl/pkg/util/apply.go). Fields in it that are missing from the new file
      are deleted, and fields found only in the live object are kept. Built-in types get a strategic
      merge patch from `CreateThreeWayMergePatch`; types that are not in kubectl's scheme, such as
      custom resources, get a JSON merge patch from `CreateThreeWayJSONMergePatch`, which replaces lists
      whole (staging/src/k8s.io/kubectl/pkg/cmd/apply/patcher.go).
    evidence:
      - path: staging/src/k8s.io/kubectl/pkg/cmd/apply/patcher.go
        symbols: [patchSimple, CreateThreeWayMergePatch, CreateThreeWayJSONMergePatch]
      - path: staging/src/k8s.io/kubectl/pkg/util/apply.go
        symbols: [GetOriginalConfiguration, LastAppliedConfigAnnotation]

  - id: controller-expectations
    category: design_patterns
    difficulty: medium
    question: >-
      The ReplicaSet controller counts pods from a cache that lags behind the API server. Why does it
      not create the same missing pods again on its next sync, and what if the event that it waits for
      never comes?
    answer: >-
      It uses expectations. `manageReplicas` records how many pods it is about to create or delete with
      `ExpectCreations` or `ExpectDeletions`, and the informer's handlers count them off with
      `CreationObserved` and `DeletionObserved`. `syncReplicaSet` only manages replicas when
      `SatisfiedExpectations` is true (pkg/controller/replicaset/replica_set.go).
      `ControllerExpectations` also treats them as satisfied after `ExpectationsTimeout`, 5 minutes
      (pkg/controller/controller_utils.go), so a lost event does not block the controller for ever.
    evidence:
      - path: pkg/controller/replicaset/replica_set.go
        symbols:
          [
            manageReplicas,
            ExpectCreations,
            ExpectDeletions,
            CreationObserved,
            DeletionObserved,
            syncReplicaSet,
            SatisfiedExpectations
          ]
      - path: pkg/controller/controller_utils.go
        symbols: [ControllerExpectations, ExpectationsTimeout]

  - id: liveness-restart
    category: code_understanding
    difficulty: medium
    question: >-
      How does a failing liveness probe turn into a container restart? I cannot find any code in the
      prober that kills a container.
    answer: >-
      The prober only records results. A worker's `doProbe` stores a failure in its `resultsManager`
      after `FailureThreshold` failures in a row, and goes `onHold` until there is a new container
      (pkg/kubelet/prober/worker.go). `syncLoopIteration` receives the update from `livenessManager` and
      syncs the pod (pkg/kubelet/kubelet.go). `computePodActions` sees the failure and puts the
      container in `ContainersToKill`, and in `ContainersToStart` if the restart policy allows;
      `SyncPod` then kills and starts it (pkg/kubelet/kuberuntime/kuberuntime_manager.go).
    evidence:
      - path: pkg/kubelet/prober/worker.go
        symbols: [doProbe, resultsManager, FailureThreshold, onHold]
      - path: pkg/kubelet/kubelet.go
        symbols: [syncLoopIteration, livenessManager]
      - path: pkg/kubelet/kuberuntime/kuberuntime_manager.go
        symbols: [computePodActions, ContainersToKill, ContainersToStart, SyncPod]
