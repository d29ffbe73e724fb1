/* The gRPC names of Beam's methods. */
#ifndef TB_RPC_METHODS_H
#define TB_RPC_METHODS_H

#define TB_EXPANSION_SERVICE "/org.apache.beam.model.expansion.v1.ExpansionService/"
#define TB_METHOD_EXPAND TB_EXPANSION_SERVICE "Expand"
#define TB_METHOD_DISCOVER TB_EXPANSION_SERVICE "DiscoverSchemaTransform"

#define TB_ARTIFACT_SERVICE "/org.apache.beam.model.job_management.v1.ArtifactRetrievalService/"
#define TB_METHOD_RESOLVE_ARTIFACTS TB_ARTIFACT_SERVICE "ResolveArtifacts"
#define TB_METHOD_GET_ARTIFACT TB_ARTIFACT_SERVICE "GetArtifact"

#define TB_FN_API "/org.apache.beam.model.fn_execution.v1."
#define TB_METHOD_CONTROL TB_FN_API "BeamFnControl/Control"
#define TB_METHOD_GET_DESCRIPTOR TB_FN_API "BeamFnControl/GetProcessBundleDescriptor"
#define TB_METHOD_DATA TB_FN_API "BeamFnData/Data"
#define TB_METHOD_STATE TB_FN_API "BeamFnState/State"
#define TB_METHOD_LOGGING TB_FN_API "BeamFnLogging/Logging"
#define TB_METHOD_WORKER_STATUS TB_FN_API "BeamFnWorkerStatus/WorkerStatus"
#define TB_METHOD_PROVISION TB_FN_API "ProvisionService/GetProvisionInfo"
#define TB_METHOD_START_WORKER TB_FN_API "BeamFnExternalWorkerPool/StartWorker"
#define TB_METHOD_STOP_WORKER TB_FN_API "BeamFnExternalWorkerPool/StopWorker"

#endif
