/** The safety rules of the consumer protocol, as ../broken-rules.ts takes them out. */
export const BROKEN_CONSUMER_PROTOCOL_RULES = {
  'a-partition-is-given-once-it-is-free': {
    file: 'groups/consumer/consumer-group.ts',
    sound: 'this.stored.ownerOf(key) === undefined',
    broken: 'true',
  },
  'revocation-is-awaited': {
    file: 'groups/consumer/reconcile.ts',
    sound: 'if (mayStillOwn(holding.revoking)) return holding;',
    broken: '',
  },
  'former-owners-are-fenced': {
    file: 'groups/consumer/offset-fence.ts',
    sound: 'const errorCode = fenceMember(stored, memberId, epoch);',
    broken: 'const errorCode = ErrorCode.NONE;',
  },
  'an-upgrade-keeps-the-owners': {
    file: 'groups/consumer/migration.ts',
    sound: 'take(keysOfNamed(image, each.assignment.assigned))',
    broken: 'take([])',
  },
};
