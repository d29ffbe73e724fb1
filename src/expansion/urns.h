/* Beam's names for the transforms and requirements that expansions use. */
#ifndef TB_EXPANSION_URNS_H
#define TB_EXPANSION_URNS_H

#define TB_URN_IMPULSE "beam:transform:impulse:v1"
#define TB_URN_PARDO "beam:transform:pardo:v1"
#define TB_URN_GROUP_BY_KEY "beam:transform:group_by_key:v1"
#define TB_URN_ITERABLE_SIDE_INPUT "beam:side_input:iterable:v1"
#define TB_URN_FLATTEN "beam:transform:flatten:v1"
#define TB_URN_WINDOW_INTO "beam:transform:window_into:v1"
#define TB_URN_RESHUFFLE "beam:transform:reshuffle:v1"
#define TB_URN_COMBINE_PER_KEY "beam:transform:combine_per_key:v1"

#define TB_URN_SCHEMA_TRANSFORM "beam:expansion:payload:schematransform:v1"

#define TB_URN_NEEDS_SPLITTING "beam:requirement:pardo:splittable_dofn:v1"
#define TB_URN_NEEDS_STATE "beam:requirement:pardo:stateful:v1"
#define TB_URN_NEEDS_FINALIZATION "beam:requirement:pardo:finalization:v1"

#endif
