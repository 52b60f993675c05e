/** An object that a Cluster needs is in use by something else. */
export class NameTaken extends Error {}
