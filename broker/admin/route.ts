import type { AnswerOf, InputOf, RouteName } from '../../admin-api/contract.ts';
import type { WithController } from '../controller-api/context.ts';
import type { BasicContext } from '../lifecycle/part.ts';
import type { Readiness } from '../lifecycle/readiness.ts';

/** Enough for a route that reads the metadata. One that needs more adds it to the type of its first parameter. */
export interface RouteContext extends BasicContext {
  readiness(): Readiness;
}

/** Enough for a route that changes the metadata. */
export interface ChangeContext extends RouteContext, WithController {}

export interface RouteCall<Input> {
  /** What stands in the path for `:name` or `:id`. */
  readonly subject: string;
  /** The body or the query, checked against the contract. */
  input(): Promise<Input>;
}

export type RouteHandler<Context, Input, Answer> = (
  context: Context,
  call: RouteCall<Input>,
) => Answer | Promise<Answer>;

export type Routes<Context> = { readonly [Name in RouteName]?: RouteHandler<Context, InputOf<Name>, AnswerOf<Name>> };

/** A part that serves routes of the admin API. They answer 503 until it has started. */
export interface ServesRoutes<Context> {
  readonly routes?: Routes<Context>;
}
