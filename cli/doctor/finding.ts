type FindingCode =
  | 'ApiServerUnreachable'
  | 'BrokersUnreachable'
  | 'StoreUnreachable'
  | 'StoreRefuses'
  | 'NotServing'
  | 'NoController'
  | 'OperatorMissing'
  | 'NodeLost'
  | 'PodsRefused'
  | 'VolumeMissing'
  | 'BrokerDown'
  | 'DiskFull'
  | 'StorageFailed'
  | 'OnProbation'
  | 'FollowerLagging'
  | 'PartitionsOffline'
  | 'UnderMinIsr'
  | 'MemoryShort'
  | 'DescriptorsShort'
  | 'BrokerStalling'
  | 'MetadataChurn'
  | 'LimitMet'
  | 'FailoverDamped'
  | 'UsersSuspended'
  | 'RecordsLost'
  | 'DamageUnrepaired'
  | 'ReplicasShareNode'
  | 'ReplicasShareZone'
  | 'ZoneUnknown'
  | 'ClockSkewed'
  | 'TopicDefaultsDiffer'
  | 'LeaderSkew'
  | 'LoadUneven'
  | 'HotPartition'
  | 'SkewedKey'
  | 'TransactionOpen'
  | 'GroupStalled'
  | 'GroupRebalancing'
  | 'GroupNearRetention'
  | 'GroupLostRecords'
  | 'GroupsUnseen'
  | 'BudgetsOverlap'
  | 'RollBlocked'
  | 'ListenerUnreachable'
  | 'CertificateUnusable'
  | 'ClusterNotReady'
  | 'ResourceNotReady'
  | 'ResourcesUnread'
  | 'LikelyMistake'
  | 'DiskFilling'
  | 'DamageRepaired'
  | 'FilesSetAside'
  | 'BrokerDemoted'
  | 'BrokerDraining'
  | 'BrokerDrained'
  | 'FormatUpgradable'
  | 'Reassigning'
  | 'ThrottleLeft';

export interface Remedy {
  readonly advice: string;
  readonly command?: string;
}

export interface Finding {
  readonly code: FindingCode;
  /** With an error, clients are being refused or stalled. A note leaves the cluster healthy. */
  readonly severity: 'error' | 'warning' | 'note';
  /** The one that it is about, if any. */
  readonly broker?: number;
  readonly cause: string;
  readonly evidence: readonly string[];
  /** The causes of earlier findings that explain this one. */
  readonly followsFrom?: readonly string[];
  /** The safest comes first. */
  readonly remedies: readonly Remedy[];
}
